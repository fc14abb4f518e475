/* What each thread did when, in bounded memory.
 *
 * At first every span is an entry of its own. When there are too many, those shorter than a resolution are
 * summed up by thread and slice of time, and only the longest wait of each slice is kept whole. So a long
 * wait is always exact, and anything else is exact to the slice. */
#ifndef JITSTACK_MODEL_THREAD_HISTORY_H
#define JITSTACK_MODEL_THREAD_HISTORY_H

#include "model/thread_states.h"

struct history_entry {
    struct time_span time;
    uint64_t ticks[STATE_COUNT];
    uint64_t disk_ticks;    /* part of the blocked ones */
    struct state_span wait; /* its longest; empty if it has none, but always with the entry's thread */
    uint64_t work_lead;     /* by how much its commonest running stack leads the others */
    uint32_t work_node;
};

/* A zeroed one is empty. */
struct thread_history {
    VECTOR(struct history_entry) entries; /* once sealed, by thread and start */
    struct id_map by_slice;
    VECTOR(uint32_t) last_by_thread; /* the slice's entry that it last added to, or NO_ID */
    unsigned slice_bits; /* a slice has 2 to the power of this many ticks; 0 while there are none */
    size_t limit;
};

/* What a thread did during some time. */
struct thread_activity {
    double ticks[STATE_COUNT];
    double disk_ticks;
    struct state_span wait;      /* the one that takes most of that time; empty if there is none */
    struct state_span disk_wait; /* likewise */
    uint32_t work_node;          /* where it ran most */
};

void thread_history_deinit(struct thread_history *history);
bool thread_history_add_span(struct thread_history *history, const struct state_span *span);
/* Only for a source whose running spans have no stacks. */
bool thread_history_add_work(struct thread_history *history, struct work_sample work);
void thread_history_seal(struct thread_history *history);

/* The entries of a thread, in a sealed history. */
const struct history_entry *thread_history_entries(const struct thread_history *history, uint32_t thread,
                                                   size_t *count);

bool thread_history_sum_up(const struct thread_history *history, uint32_t thread, struct time_span time,
                           struct thread_activity *activity);

#endif
