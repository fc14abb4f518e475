/* Finds the DLL of a mapping that perf recorded. The mapping tells where the code was, but not of which build
 * it is, so a file must earn its use. docs/perf-data.md gives the rules. */
#ifndef JITSTACK_SYMBOLS_MAPPED_ASSEMBLIES_H
#define JITSTACK_SYMBOLS_MAPPED_ASSEMBLIES_H

#include "symbols/image_locator.h"

static inline bool is_mapped_assembly(const struct image *image)
{
    return image->is_mapping && image->is_managed;
}

/* Like image_locator_find, for one of the timeline's images. */
bool place_mapped_assembly(struct image_locator *locator, uint32_t mapping, struct placed_image **found);

#endif
