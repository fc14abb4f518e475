#include "decode/recorded_run.h"

bool decode_recorded_target(const struct event *event, struct recorded_target *target)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_TARGET)
        return false;
    struct cursor in = cursor_over(event->payload);
    target->name = cursor_utf16z(&in);
    target->has_jit_events = cursor_left(&in) >= 4 && cursor_u32(&in) != 0;
    struct cursor rest = in;
    target->origin.host_pid = cursor_u32(&rest);
    target->origin.parent_pid = cursor_u32(&rest);
    target->origin.ancestor_pid = cursor_u32(&rest);
    target->origin.start_ticks = cursor_u64(&rest);
    target->origin.start_filetime = (int64_t)min_u64(cursor_u64(&rest), INT64_MAX);
    target->origin.has_own_files = cursor_left(&rest) >= 4 && cursor_u32(&rest) != 0;
    target->origin.boot_id = cursor_left(&rest) >= 4 ? cursor_u32(&rest) : 0;
    if (!cursor_ok(&rest))
        target->origin = (struct recorded_origin){0};
    return cursor_ok(&in);
}

bool decode_recorded_thread(const struct event *event, struct recorded_thread *thread)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_THREAD)
        return false;
    struct cursor in = cursor_over(event->payload);
    thread->tid = cursor_u64(&in);
    thread->name = cursor_utf16z(&in);
    return cursor_ok(&in);
}

bool decode_recorded_ending(const struct event *event, struct recorded_ending *ending)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_ENDING)
        return false;
    struct cursor in = cursor_over(event->payload);
    uint32_t cause = cursor_u32(&in);
    ending->cause = cause <= RECORDED_ERROR ? (enum recorded_cause)cause : RECORDED_UNKNOWN;
    ending->was_abandoned = cursor_u32(&in) != 0;
    ending->is_cut_short = cursor_u32(&in) != 0;
    ending->exit_status = (int32_t)cursor_u32(&in);
    ending->signal = cursor_u32(&in);
    ending->is_of_kernel = cursor_left(&in) >= 4 && cursor_u32(&in) != 0;
    return cursor_ok(&in);
}

void encode_recorded_target(const struct recorded_target *target, struct buffer *out)
{
    buffer_append(out, target->name.data, target->name.size);
    buffer_integer(out, 0, 2);
    buffer_integer(out, target->has_jit_events, 4);
    buffer_integer(out, target->origin.host_pid, 4);
    buffer_integer(out, target->origin.parent_pid, 4);
    buffer_integer(out, target->origin.ancestor_pid, 4);
    buffer_integer(out, target->origin.start_ticks, 8);
    buffer_integer(out, (uint64_t)target->origin.start_filetime, 8);
    buffer_integer(out, target->origin.has_own_files, 4);
    buffer_integer(out, target->origin.boot_id, 4);
}

void encode_recorded_thread(const struct recorded_thread *thread, struct buffer *out)
{
    buffer_integer(out, thread->tid, 8);
    buffer_append(out, thread->name.data, thread->name.size);
    buffer_integer(out, 0, 2);
}

void encode_recorded_ending(const struct recorded_ending *ending, struct buffer *out)
{
    buffer_integer(out, ending->cause, 4);
    buffer_integer(out, ending->was_abandoned, 4);
    buffer_integer(out, ending->is_cut_short, 4);
    buffer_integer(out, (uint32_t)ending->exit_status, 4);
    buffer_integer(out, ending->signal, 4);
    buffer_integer(out, ending->is_of_kernel, 4);
}
