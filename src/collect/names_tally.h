/* Counts the events that name code as they are written, to foresee what a recording's ending will need. */
#ifndef JITSTACK_COLLECT_NAMES_TALLY_H
#define JITSTACK_COLLECT_NAMES_TALLY_H

#include "event/event.h"

/* A zeroed one is empty. */
struct names_tally {
    uint64_t size;          /* of the events that the ending may repeat */
    uint64_t all_listed;    /* the size of all rundowns, and of a window's opening */
    uint64_t last_listed;   /* of the last one, and of what was loaded since */
    uint64_t freed_methods; /* dynamic ones */
    uint64_t last_dynamic_method;
    bool has_native_code; /* as the kernel's sampler gives it */
};

/* Returns whether the event is needed to name frames. */
bool names_tally_add(struct names_tally *tally, const struct event *event);

#endif
