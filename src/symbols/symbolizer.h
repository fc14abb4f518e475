/* The timeline's code finder: names an address from the file of the image that holds it. Files are sought
 * and read when a stack first needs them. It never reads the trace: where it needs the unnamed addresses, it
 * fails with `unnamed.is_wanted` set, and the caller gathers them and starts again. */
#ifndef JITSTACK_SYMBOLS_SYMBOLIZER_H
#define JITSTACK_SYMBOLS_SYMBOLIZER_H

#include "symbols/image_locator.h"
#include "symbols/image_names.h"
#include "symbols/inline_chains.h"

/* What is known of one of the timeline's images. */
struct image_state {
    struct image_names *names; /* NULL until they are needed */
    uint32_t module;           /* the timeline's, or NO_ID */
    bool is_derived;           /* the trace does not have its address */
    bool is_inferred;          /* that came from call sites alone */
};

struct symbolizer {
    struct finder finder;
    struct binaries binaries;
    struct evidence *evidence;
    struct timeline *timeline;

    VECTOR(struct image_state) images;
    struct intern image_files;
    VECTOR(struct image_names *) all_names; /* by the ids of `image_files` */
    struct process_files modules;
    struct unnamed_addresses unnamed;
    VECTOR(struct image_locator) locators;
    struct id_map locator_by_process;
    struct id_map body_by_symbol;
    struct id_map component_images; /* by composite image and path */
    struct inline_chains inline_chains;
    struct buffer text;
    struct buffer name;
};

/* Then add to its finder. A zeroed one can be given to symbolizer_deinit. */
void symbolizer_init(struct symbolizer *symbolizer, struct warner warner);
/* Gives it a sealed timeline, whose code finder it becomes if it `uses_files`. */
bool symbolizer_attach(struct symbolizer *symbolizer, struct evidence *evidence, bool uses_files);
void symbolizer_deinit(struct symbolizer *symbolizer);
/* With its names read. NULL on failure; otherwise it holds until the next call. */
const struct image_state *symbolizer_image(struct symbolizer *symbolizer, uint32_t image);
/* Sets `*image`, if that is NO_ID, to one whose address can be derived and that holds the place. */
bool symbolizer_place(struct symbolizer *symbolizer, struct place place, uint32_t *image);

#endif
