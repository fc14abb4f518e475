/* The processes under one, found by looking through the system's list again and again. A process stays in the
 * tree when its parent ends. Nothing here connects to one. */
#ifndef JITSTACK_COLLECT_PROCESS_TREE_H
#define JITSTACK_COLLECT_PROCESS_TREE_H

#include "base/id_map.h"
#include "os/running.h"

struct seen_process {
    uint32_t pid;
    struct running_state state; /* when it was first seen */
    double first_seen;
    double last_seen;
    double last_probed;
    double socket_since;  /* 0 until it is seen to have one */
    double runtime_since; /* likewise, to have loaded the runtime */
    unsigned looks;
    unsigned probes;
    bool is_in_tree;
    bool is_orphan;  /* its parent had ended before it was seen */
    bool is_runtime; /* it has been given out as one, or the caller has set this */
};

/* Zero it, and set the first two members. */
struct process_tree {
    uint32_t root;
    const char *port; /* that the tree's processes inherit in their environment; or NULL */
    VECTOR(struct seen_process) seen;
    struct id_map index_by_pid;
    double last_look;
};

void process_tree_deinit(struct process_tree *tree);
/* False when out of memory. */
bool process_tree_look(struct process_tree *tree);
/* NULL if the id was not seen. This and the next are valid until the next look. */
struct seen_process *process_tree_find(const struct process_tree *tree, uint32_t pid);
/* A process of the tree that runs .NET, and was not given out before; or NULL. One that will
 * connect to the port is left to do so. */
struct seen_process *process_tree_next_runtime(struct process_tree *tree);
/* The nearest of its ancestors that is a runtime, or 0. */
uint32_t process_tree_runtime_above(const struct process_tree *tree, const struct seen_process *process);
/* Whether it is in the tree and runs now. */
bool process_tree_has_running(const struct process_tree *tree, const struct seen_process *process);

#endif
