/* Spreads a thread's measured running and ready time over the stacks that it was seen in.
 *
 * An even spread would give a nap as much as a loop. So stacks that work are filled first, then native calls,
 * and waits get what is left. Running time is placed before ready time, since a thread that wakes is ready in
 * the stack of its wait. Whatever is not filled was blocked. */
#ifndef JITSTACK_METRICS_TIME_SPREAD_H
#define JITSTACK_METRICS_TIME_SPREAD_H

#include "model/thread_states.h"

enum stack_kind {
    STACK_WORKS,
    STACK_MAY_WAIT, /* a native call, or no stack */
    STACK_WAITS,
    STACK_KIND_COUNT
};

/* A stretch of time with one stack, within one interval of the clocks or in several idle ones. */
struct time_piece {
    struct state_span span;
    double samples;
    double active_share; /* of its interval, in which the thread ran or was ready */
    enum stack_kind kind;
    bool is_life_unknown; /* the thread may not have existed for all of it */
    int64_t running;      /* the result, in ticks, like the next */
    int64_t ready;
};

/* In ticks. */
struct active_time {
    double running;
    double ready;
};

/* Leaves in `time` what does not fit. Native calls that turn out mostly active become STACK_WORKS. */
void spread_time(struct time_piece *pieces, size_t count, struct active_time *time);

static inline int64_t piece_length(const struct time_piece *piece)
{
    return piece->span.end - piece->span.start;
}

#endif
