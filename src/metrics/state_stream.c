#include "metrics/state_stream.h"

static enum wait_reason best_reason(enum wait_reason recorded, struct stack_role role)
{
    /* The kernel sees a handle or an address where the program sees a lock, a task or nothing to do. */
    bool is_vague = recorded == WAIT_UNKNOWN || recorded == WAIT_HANDLE || recorded == WAIT_SLEEP ||
                    recorded == WAIT_IO || recorded == WAIT_IN_NATIVE_CODE;
    if (is_vague && stack_role_is_idle(role))
        return WAIT_FOR_WORK;
    /* A program that waits on a completion port or for its turn in a queue has called for that itself. */
    bool is_called_for = recorded == WAIT_FOR_WORK && role.is_site_managed && role.is_in_work_item;
    if (role.reason != WAIT_UNKNOWN && (is_vague || is_called_for))
        return role.reason;
    return is_called_for ? WAIT_HANDLE : recorded;
}

/* Such threads mostly wait in native code, or have no stack. A finalizer of the program's can hang, so only a
 * stack shows that none is running. */
static bool is_idle_thread_of_runtime(struct stack_roles *roles, const struct state_span *span)
{
    if (span->reason != WAIT_UNKNOWN && span->reason != WAIT_HANDLE && span->reason != WAIT_SLEEP)
        return false;
    enum thread_role thread = stack_roles_of_thread(roles, span->thread);
    struct stack_role role = stack_role_of(roles, span->node);
    return !role.is_site_managed &&
           (thread == THREAD_OF_RUNTIME ||
            (thread == THREAD_FINALIZER && span->node != ROOT_NODE && !role.is_managed && !role.has_unnamed));
}

bool state_stream_add_span(struct state_stream *stream, struct state_span span)
{
    span.start = max_i64(span.start, stream->span.from);
    span.end = min_i64(span.end, stream->span.until);
    if (span.start >= span.end)
        return true;
    if (span.state == STATE_BLOCKED)
        span.reason = (uint8_t)best_reason(span.reason, stack_role_of(stream->roles, span.node));
    if (span.state == STATE_BLOCKED && is_idle_thread_of_runtime(stream->roles, &span))
        span.reason = WAIT_FOR_WORK;
    return stream->sink.add_span(stream->sink.context, &span);
}
