#include "model/stack_roles.h"

#include "model/user_code.h"

struct frame_role {
    struct known_call call;
    bool is_user_code;
    bool is_managed;
    bool is_unnamed; /* and in no known module */
    bool is_label;
    bool is_inlined;
};

bool stack_roles_init(struct stack_roles *roles, const struct stack_table *stacks, struct error *error)
{
    *roles = (struct stack_roles){.stacks = stacks};
    return frame_namer_init(&roles->namer, error);
}

void stack_roles_deinit(struct stack_roles *roles)
{
    frame_namer_deinit(&roles->namer);
    buffer_deinit(&roles->name);
    vector_free(&roles->by_frame);
    vector_free(&roles->by_node);
    vector_free(&roles->by_thread);
}

static bool learn_frame(struct stack_roles *roles, struct frame frame)
{
    const struct timeline *timeline = roles->stacks->timeline;
    if (frame.label != NO_ID)
        return vector_push(&roles->by_frame, (struct frame_role){.is_label = true});
    roles->name.size = 0;
    frame_namer_write(&roles->namer, timeline, &frame, &roles->name);
    const char *name = buffer_string(&roles->name);
    const struct code_body *body = frame.body == NO_ID ? NULL : code_map_body(&timeline->code, frame.body);
    struct frame_role role = {
        .call = known_call_of(name),
        .is_inlined = frame.is_inlined,
        .is_unnamed = frame.grade > GRADE_INFERRED && !frame.has_module,
        .is_managed = (body && (body->spelling == SPELLING_CLR || body->tier != TIER_UNKNOWN)) ||
                      (frame.image != NO_ID && timeline->images.items[frame.image].is_managed),
    };
    /* NativeAOT links its runtime into the program, and with it the framework's ways into libc. */
    if (frame.image != NO_ID && timeline->images.items[frame.image].is_nativeaot && body &&
        !role.is_managed && !strstr(name, "Native_"))
        role.call.flags |= CALL_IS_RUNTIME;
    role.is_user_code = !(role.call.flags & CALL_IS_HELPER) && is_user_code(timeline, &frame, name);
    return !roles->name.failed && vector_push(&roles->by_frame, role);
}

static struct stack_role role_below(struct stack_role caller, const struct frame_role *frame, uint32_t node)
{
    struct stack_role role = caller;
    if (frame->is_label)
        return role;
    unsigned flags = frame->call.flags;
    role.is_helper = flags & CALL_IS_HELPER;
    role.is_managed |= frame->is_managed;
    role.is_in_runtime = flags & CALL_IS_RUNTIME || (caller.is_in_runtime && !frame->is_managed);
    role.has_unnamed |= caller.is_leaf_unnamed;
    role.is_leaf_unnamed = frame->is_unnamed;
    role.is_leaf_native = frame->is_unnamed || flags & CALL_IS_NATIVE;
    /* A stub does what its caller does. The loop that waits for work is itself such a caller. */
    role.is_leaf_blocking =
        flags & CALL_BLOCKS || (role.is_leaf_native && caller.is_leaf_blocking && !caller.is_leaf_unnamed);
    role.is_leaf_slow_lock = (flags & CALL_BLOCKS && flags & CALL_TELLS_OWNER) ||
                             (role.is_leaf_native && caller.is_leaf_slow_lock);
    role.keeps_busy = flags & CALL_KEEPS_BUSY || (role.is_leaf_native && caller.keeps_busy);
    if (frame->is_inlined) { /* the thread is still in the frame that holds it */
        role.is_helper |= caller.is_helper;
        role.is_leaf_native |= caller.is_leaf_native;
        role.is_leaf_blocking |= caller.is_leaf_blocking;
        role.is_leaf_slow_lock |= caller.is_leaf_slow_lock;
        role.keeps_busy |= caller.keeps_busy;
    }
    if (frame->is_user_code && (frame->is_managed || !caller.is_site_managed)) {
        role.site = node;
        role.call = ROOT_NODE;
        role.is_site_managed = frame->is_managed;
        role.reason = WAIT_UNKNOWN;
        return role;
    }
    if (role.site != ROOT_NODE && role.call == ROOT_NODE && !(flags & CALL_IS_HELPER))
        role.call = node;
    role.is_in_work_item |= (flags & CALL_RUNS_WORK) != 0;
    /* Unnamed frames in between may be of the program, which then is what waits. */
    if (flags & (CALL_RUNS_WORK | CALL_IS_RESUMED) || caller.is_leaf_unnamed)
        role.reason = WAIT_UNKNOWN;
    if (role.reason == WAIT_UNKNOWN && !(flags & CALL_IS_LIBC && role.is_in_runtime)) {
        role.reason = (uint8_t)frame->call.reason;
        role.tells_owner = flags & CALL_TELLS_OWNER;
    }
    return role;
}

bool stack_roles_update(struct stack_roles *roles)
{
    const struct stack_table *stacks = roles->stacks;
    while (roles->by_frame.count < stacks->frames.count)
        if (!learn_frame(roles, stacks->frames.items[roles->by_frame.count]))
            return false;
    for (uint32_t id = (uint32_t)roles->by_node.count; id < stacks->tree.nodes.count; id++) {
        struct stack_node node = stacks->tree.nodes.items[id];
        struct stack_role role =
            role_below(stack_role_of(roles, node.parent), &roles->by_frame.items[node.frame], id);
        if (!vector_push(&roles->by_node, role))
            return false;
    }
    return true;
}

enum thread_role stack_roles_of_thread(struct stack_roles *roles, uint32_t thread)
{
    const struct stack_table *stacks = roles->stacks;
    while (roles->by_thread.count <= thread) {
        const struct stack_thread *next = &stacks->threads.items[roles->by_thread.count];
        const char *name = timeline_thread_name(stacks->timeline, next->process, next->tid);
        if (!vector_push(&roles->by_thread, (uint8_t)known_thread_of(name)))
            return THREAD_OF_ANYONE;
    }
    return roles->by_thread.items[thread];
}
