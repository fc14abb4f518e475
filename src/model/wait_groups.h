/* Sums of waits that are alike, in memory that follows stacks and threads, not the length of the trace.
 *
 * At first a group's waits are alike in all but their time. When there are too many groups, the smallest are
 * merged: across wakers and files, and if that is not enough, across the threads of a process. The time and
 * count of each stack and reason stay exact. Each thread keeps its largest group, and its unfinished wait. */
#ifndef JITSTACK_MODEL_WAIT_GROUPS_H
#define JITSTACK_MODEL_WAIT_GROUPS_H

#include "model/thread_states.h"

struct wait_group {
    struct state_span longest;
    uint64_t ns;
    uint64_t count;
    uint8_t breadth; /* an enum group_breadth: what its key leaves out */
    /* Whether it has waits that differ from the longest in that. */
    bool has_other_wakers;
    bool has_other_files;
    bool has_other_threads;
};

/* A zeroed one is empty. */
struct wait_groups {
    VECTOR(struct wait_group) all;
    struct id_map by_hash;
    size_t limit; /* 0 for the default */
    bool has_merged_threads;
};

void wait_groups_deinit(struct wait_groups *groups);
bool wait_groups_add(struct wait_groups *groups, const struct stack_table *stacks,
                     const struct state_span *wait, uint64_t ns);

#endif
