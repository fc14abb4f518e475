/* Waits by the place in the program where they happen, with those that matter most first. */
#ifndef JITSTACK_MODEL_WAIT_SITES_H
#define JITSTACK_MODEL_WAIT_SITES_H

#include "model/thread_times.h"

/* Most threads of a machine wait for most of the time, so length alone says little. */
enum wait_rank {
    RANK_HOLDS_UP,    /* the program's code is held up, or any code by the disk */
    RANK_DELIBERATE,  /* the program sleeps, or waits there from the start of the trace to its end */
    RANK_OTHER,       /* no managed code of the program's is on the stack */
    RANK_UNEXPLAINED, /* it has neither a stack nor a waker */
};

struct wait_site {
    struct state_span example; /* the longest wait of its most expensive kind */
    enum wait_rank rank;
    uint64_t ns;
    uint64_t most_ns_of_thread;
    uint64_t count;
    uint64_t unfinished_count;
    uint32_t thread_count;
    bool has_other_files;
    bool may_have_more_threads; /* than were counted */
};

struct wait_site_list {
    VECTOR(struct wait_site) sites;
};

/* Which waits to take; all of them if `takes` is NULL. */
struct wait_choice {
    bool (*takes)(const void *context, const struct state_span *wait);
    const void *context;
};

/* Fills a zeroed list from waits whose frames are named. */
bool wait_sites_rank(struct wait_site_list *list, const struct thread_times *times,
                     const struct wait_group *groups, size_t count, struct wait_choice choice);

/* The node that says best where a stack is: the program's own, or else the caller of a call that is known to
 * wait, or else the last before the kernel. */
uint32_t place_of_stack(const struct thread_times *times, uint32_t node);
/* The call of the framework's that the place makes, or ROOT_NODE. */
uint32_t call_of_stack(const struct thread_times *times, uint32_t node);
/* Whether its frame has a name, or at least a module outside the kernel. */
bool is_telling_place(const struct thread_times *times, uint32_t node);

#endif
