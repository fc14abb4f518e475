/* Hides from the passes over a recording the dynamic methods that were both loaded and freed in it, and their
 * frames. Every tool names those frames as they are, so the ending need not hold the methods in memory. */
#ifndef JITSTACK_COLLECT_FREED_METHODS_H
#define JITSTACK_COLLECT_FREED_METHODS_H

#include "base/id_map.h"
#include "event/recording.h"

/* A zeroed one hides nothing. */
struct freed_methods {
    struct id_map other_loads; /* of dynamic methods that have no unload */
    uint64_t sampled_frames;   /* that the last pass over the stacks hid */
};

/* Reads the file, which the recording is yet to be given. */
bool freed_methods_hide(struct freed_methods *freed, const struct source *file, struct recording *recording,
                        struct error *error);
void freed_methods_deinit(struct freed_methods *freed);

#endif
