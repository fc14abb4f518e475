/* What a stack says of its thread: where in the program it is, and what it would be waiting for. */
#ifndef JITSTACK_MODEL_STACK_ROLES_H
#define JITSTACK_MODEL_STACK_ROLES_H

#include "model/frame_names.h"
#include "model/known_calls.h"

struct stack_role {
    uint32_t site; /* the node of the program's own frame that is nearest the leaf; managed ones come first */
    uint32_t call; /* the node that the site calls, on the way to the leaf */
    uint8_t reason; /* an enum wait_reason: that of the outermost known call after the site */
    bool is_site_managed : 1;
    bool is_managed : 1;  /* some frame is */
    bool has_unnamed : 1; /* a frame that could be the program's own, other than the leaf */
    bool is_in_work_item : 1;
    bool is_leaf_blocking : 1;
    bool is_leaf_native : 1; /* a call into native code, or a frame without a name, as such stubs often are */
    bool is_leaf_unnamed : 1;
    bool is_leaf_slow_lock : 1; /* the slow way into a monitor */
    bool is_in_runtime : 1;     /* since the last managed frame */
    bool keeps_busy : 1;
    bool is_helper : 1;
    bool tells_owner : 1; /* of the lock that is its reason, if contention is recorded */
};

/* Follows a table while it grows. Call stack_roles_deinit also after a failure, or on a zeroed one. */
struct stack_roles {
    const struct stack_table *stacks;
    struct frame_namer namer;
    struct buffer name;
    VECTOR(struct frame_role) by_frame;
    VECTOR(struct stack_role) by_node;
    VECTOR(uint8_t) by_thread; /* an enum thread_role */
};

bool stack_roles_init(struct stack_roles *roles, const struct stack_table *stacks, struct error *error);
void stack_roles_deinit(struct stack_roles *roles);

/* Learns the nodes that are new. */
bool stack_roles_update(struct stack_roles *roles);

/* For a node that it has learnt, or ROOT_NODE. */
static inline struct stack_role stack_role_of(const struct stack_roles *roles, uint32_t node)
{
    return node == ROOT_NODE ? (struct stack_role){.site = ROOT_NODE, .call = ROOT_NODE}
                             : roles->by_node.items[node];
}

/* By the thread's name. */
enum thread_role stack_roles_of_thread(struct stack_roles *roles, uint32_t thread);

/* Whether a thread that is blocked there only waits for something to do. */
static inline bool stack_role_is_idle(struct stack_role role)
{
    return role.reason == WAIT_FOR_WORK ||
           (role.is_managed && !role.is_site_managed && !role.has_unnamed && !role.is_in_work_item &&
            (role.reason == WAIT_HANDLE || role.reason == WAIT_SLEEP));
}

#endif
