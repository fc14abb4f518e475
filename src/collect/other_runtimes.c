#include "collect/other_runtimes.h"

#include "os/now.h"

static const double LOOK_SECONDS = 0.5;

uint32_t other_runtimes_count(struct other_runtimes *others, const struct target *target)
{
    struct process_tree *tree = &others->tree;
    if (tree->root == 0 && target->endpoint.pid != 0)
        tree->root = target->launch.child.pid != 0 ? target->launch.child.pid : target->endpoint.pid;
    if (tree->root != 0 && steady_seconds() - tree->last_look >= LOOK_SECONDS && process_tree_look(tree))
        for (const struct seen_process *process; (process = process_tree_next_runtime(tree));)
            others->found += process->pid != target->endpoint.pid;
    /* A port also hears of those that live too briefly to be seen. */
    size_t connected = target->launch.child.pid != 0 ? target->endpoint.cookies.entries.count : 0;
    return (uint32_t)max_u64(others->found, connected > 0 ? connected - 1 : 0);
}
