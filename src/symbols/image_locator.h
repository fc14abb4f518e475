/* Finds where one process had its ReadyToRun images, if the trace does not say. It does no more than the
 * addresses that it is asked about need. docs/internals/naming.md gives the rules. */
#ifndef JITSTACK_SYMBOLS_IMAGE_LOCATOR_H
#define JITSTACK_SYMBOLS_IMAGE_LOCATOR_H

#include "symbols/binaries.h"
#include "symbols/process_files.h"
#include "symbols/unnamed_addresses.h"

struct placed_image {
    uint64_t base;
    struct binary *binary;
    uint32_t module; /* the timeline's, or NO_ID if the trace has no record of it */
    bool is_inferred;
    uint32_t image; /* for the caller; NO_ID at first */
};

/* A module with precompiled code next to an unnamed address, whose file is not at hand. */
struct absent_module {
    uint32_t module;
    struct outcome outcome;
};

struct anchor_list {
    const struct code_body **items; /* by address */
    size_t count;
    size_t capacity;
};

/* Zero it and set the first five members. */
struct image_locator {
    struct binaries *binaries;
    const struct evidence *evidence;
    const struct process_files *modules;
    struct unnamed_addresses *all_unnamed;
    uint32_t process;

    VECTOR(struct placed_image) placed;
    VECTOR(struct absent_module) absent;
    struct anchor_list anchors; /* precompiled methods that events describe */
    struct anchor_list firm_anchors;
    struct id_map tried_modules;
    struct id_map anchored_modules;
    struct id_map placed_by_mapping; /* of those that were tried: 0, or an index plus 1 */
    struct address_list unnamed;     /* on its stacks, and in no method that events describe */
    struct address_list returns;     /* those of them that must follow a call */
    bool has_anchors;
    bool has_addresses;
    bool has_searched;
};

void image_locator_deinit(struct image_locator *locator);
/* Fills `unnamed` and `returns`, or fails as image_locator_find does. */
bool image_locator_take_addresses(struct image_locator *locator);
/* `*found` becomes NULL if no image is known to hold the address. It holds until the next call. If this fails
 * because it wants the unnamed addresses, it can be called again once they are gathered. */
bool image_locator_find(struct image_locator *locator, uint64_t address, struct placed_image **found);

#endif
