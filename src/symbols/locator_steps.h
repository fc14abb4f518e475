/* What the image locator's two files share. image_locator.c places images by the methods that events
 * describe, and locator_search.c by the addresses that no event does. */
#ifndef JITSTACK_SYMBOLS_LOCATOR_STEPS_H
#define JITSTACK_SYMBOLS_LOCATOR_STEPS_H

#include "image/load_address.h"
#include "symbols/image_locator.h"

static inline const struct timeline *timeline_of(const struct image_locator *locator)
{
    return locator->evidence->timeline;
}

/* The image that holds the address, or NULL. */
struct placed_image *locator_placed_at(const struct image_locator *locator, uint64_t address);
/* How many start below the address. */
size_t locator_anchors_below(const struct anchor_list *anchors, uint64_t address);
/* How many of the events' methods the image has at that base; -1 if it contradicts one, or another image. */
int locator_count_agreeing(const struct image_locator *locator, const struct binary *binary, uint64_t base);
/* The bases that the file can have had in this process. */
enum base_choice locator_widest_choice(const struct image_locator *locator, const struct binary *binary);
/* Not yet placed. For a component, it is that of its composite image. */
struct placed_image locator_image_for(struct binary *binary, uint32_t module);
/* Whether the trace has one for the module, which can be NO_ID. */
bool locator_has_identity(const struct image_locator *locator, uint32_t module);
/* Adds the image to those that are placed, if the trace's methods and return addresses allow. */
bool locator_place_if_it_agrees(struct image_locator *locator, struct placed_image image, bool *is_placed);
/* Does nothing for a module that was tried before. A try that stops for lack of the addresses does not count.
 */
bool locator_open_module(struct image_locator *locator, uint32_t module, struct code_check check,
                         struct found_binary *found);
/* Tries the modules of the firm anchors on either side of the address. */
bool locator_place_neighbours(struct image_locator *locator, uint64_t address);

/* Tries every file that the process may have had, once for all its addresses. */
bool locator_search_everywhere(struct image_locator *locator);

#endif
