/* Whom a wait was for: the thread that ended it or held its lock, what that thread did meanwhile, and if that
 * was waiting too, whom it waited for. */
#ifndef JITSTACK_MODEL_WAIT_CHAIN_H
#define JITSTACK_MODEL_WAIT_CHAIN_H

#include "model/thread_times.h"

enum {
    MAX_CHAIN_LINKS = 12
};

struct chain_link {
    uint32_t thread;
    bool holds_lock;     /* otherwise it woke the thread before it */
    uint32_t waker_node; /* its stack when it did that */
    /* What it did for most of that wait, and for how long: `doing` is its longest wait if it was blocked, and
     * has where it ran most if it was running. 0 ns if the trace does not tell. */
    struct state_span doing;
    uint64_t ns;
};

struct wait_chain {
    struct chain_link links[MAX_CHAIN_LINKS];
    size_t count;
    bool is_deadlock; /* the last link is a thread that the chain has already, or the one that it starts from
                       */
};

bool wait_chain_follow(struct wait_chain *chain, const struct thread_times *times,
                       const struct state_span *wait);

/* What the thread did for most of that time, as in a link. */
bool find_main_activity(const struct thread_times *times, uint32_t thread, struct time_span time,
                        struct state_span *doing, uint64_t *ns);

/* Gives one thread of each cycle of threads that wait to the end for each other's locks. */
bool visit_deadlocks(const struct thread_times *times,
                     bool (*visit)(void *context, const struct state_span *wait), void *context);

#endif
