/* Counts the .NET processes under a target that is recorded alone, so that the user learns of them. */
#ifndef JITSTACK_COLLECT_OTHER_RUNTIMES_H
#define JITSTACK_COLLECT_OTHER_RUNTIMES_H

#include "collect/process_tree.h"
#include "collect/target.h"

/* A zeroed one has seen none. */
struct other_runtimes {
    struct process_tree tree;
    uint32_t found; /* in the tree */
};

/* Looks again if that is due, and returns how many there have been. */
uint32_t other_runtimes_count(struct other_runtimes *others, const struct target *target);

#endif
