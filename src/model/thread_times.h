/* Where each thread's time went: its totals, its waits by kind, and its history. It also has the threads that
 * a filter leaves out, because a selected one may have waited for them. */
#ifndef JITSTACK_MODEL_THREAD_TIMES_H
#define JITSTACK_MODEL_THREAD_TIMES_H

#include "model/stack_roles.h"
#include "model/thread_history.h"
#include "model/wait_groups.h"

struct thread_totals {
    uint64_t ns[STATE_COUNT];
    uint64_t idle_ns;          /* part of the blocked time */
    uint64_t unseen_idle_ns;   /* the part of that which is in no metric */
    struct time_span life;     /* from its first span to its last; empty if it has none */
    struct state_span current; /* at the chosen instant, or else its last; empty if it has none then */
    bool is_selected;
};

/* Zero it and set the first four members. */
struct thread_times {
    double ns_per_tick;
    int64_t instant; /* INT64_MAX for the end */
    enum state_source source;
    bool has_state[STATE_COUNT]; /* otherwise its time is unknown, not 0 */

    struct stack_roles roles;
    VECTOR(struct thread_totals) threads; /* by the stack table's ids; it can have more */
    struct wait_groups groups;            /* of selected threads, without idle waits */
    struct thread_history history;
};

void thread_times_deinit(struct thread_times *times);

/* Its thread must be among the threads. */
/* Without lists_wait, it counts for its thread but is in no group of waits. */
bool thread_times_add_span(struct thread_times *times, const struct state_span *span, bool lists_wait);

uint64_t thread_times_ns(const struct thread_times *times, double ticks);

static inline uint64_t span_ns(const struct thread_times *times, const struct state_span *span)
{
    return thread_times_ns(times, (double)(span->end - span->start));
}

static inline bool span_is_empty(const struct state_span *span)
{
    return span->end <= span->start;
}

/* NULL for a thread that has no states. */
static inline const struct thread_totals *thread_times_of(const struct thread_times *times, uint32_t thread)
{
    const struct thread_totals *totals = thread < times->threads.count ? &times->threads.items[thread] : NULL;
    return totals && totals->life.from < totals->life.until ? totals : NULL;
}

#endif
