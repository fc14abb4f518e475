/* Runs the recordings of one `collect`: a single one, or with a name, one for each life of the process. */
#ifndef JITSTACK_COLLECT_LIVES_H
#define JITSTACK_COLLECT_LIVES_H

#include "collect/from_runtime.h"

struct lives_options {
    struct runtime_options runtime; /* without its triggers and arrival */
    struct trigger_options triggers;
    bool waits;
    uint32_t max_lives; /* 0 is 1 */
};

/* The collection ends up as that of the last life that was recorded. Earlier ones are shown to its callback,
 * once each, in the phase PHASE_DONE. */
bool collect_lives(struct collection *collection, const struct lives_options *options, const char *path,
                   struct error *error);

#endif
