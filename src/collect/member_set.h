/* The recordings of a tree's processes, and the bundle that they go into. */
#ifndef JITSTACK_COLLECT_MEMBER_SET_H
#define JITSTACK_COLLECT_MEMBER_SET_H

#include "collect/member.h"
#include "collect/process_tree.h"

/* Zero it, set the first three members, and start the mirror. It adds to the collection's status. */
struct member_set {
    struct collection *collection;
    struct runtime_options options; /* for each member, without a target */
    bool keeps_files;               /* of finished members, for a window that may be saved */
    struct bundle_mirror mirror;
    struct member_board board;
    VECTOR(struct member *) members; /* those that are not finished */
    uint32_t finished_count;         /* of those that have a trace */
    enum stop_cause stop_cause;      /* that one of them met, and that holds for all */
    bool has_failure;
    struct error failure; /* the first, or the one that stops all */
};

/* Starts to record the process, and takes over the connection on which it waits, if there is one. A failure
 * is noted among the status's problems. */
void member_set_add(struct member_set *set, const struct process_tree *tree,
                    const struct seen_process *process, struct tree_place place);
bool member_set_has(const struct member_set *set, uint32_t pid);
/* Call it about ten times a second. */
void member_set_update(struct member_set *set);
/* Waits for the members, which must have been asked to stop. */
void member_set_deinit(struct member_set *set);

#endif
