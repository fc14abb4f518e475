/* Finds the DLL of a mapping that perf recorded. The mapping tells where the code was, but not of which build
 * it is, so a file must earn its use. docs/reference/perf-data.md gives the rules. */
#ifndef JITSTACK_SYMBOLS_MAPPED_ASSEMBLIES_H
#define JITSTACK_SYMBOLS_MAPPED_ASSEMBLIES_H

#include "symbols/image_locator.h"

/* Whether it is a mapping of a DLL, or of what can be a single-file program. */
bool may_map_assembly(const struct timeline *timeline, const struct image *image);

/* Like image_locator_find, for one of the timeline's images. */
bool place_mapped_assembly(struct image_locator *locator, uint32_t mapping, struct placed_image **found);

#endif
