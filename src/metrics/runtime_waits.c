#include "metrics/runtime_waits.h"

#include "decode/clr_costs.h"
#include "decode/wait_events.h"

enum {
    MAX_UNREPORTED_NS = 10000000 /* between the two events, beyond the duration that the second tells */
};

void runtime_waits_deinit(struct runtime_waits *waits)
{
    vector_free(&waits->by_thread);
}

static bool start_wait(struct runtime_wait *wait, struct state_stream *stream, const struct event *event,
                       const struct runtime_wait_event *decoded, struct event_tag *tag)
{
    /* A wait for a lock goes on to wait for a handle. */
    if (wait->is_open && wait->span.reason == WAIT_LOCK && !decoded->is_for_lock)
        return true;
    *wait = (struct runtime_wait){
        .span = state_span_of(wait->span.thread, STATE_BLOCKED, event->time, event->time),
        .is_open = true,
        .is_selected = row_maker_takes(&stream->rows, event->pid, event->tid, event->time),
        .is_amid_losses = recording_file_has_gaps(&stream->evidence->recording->files.items[event->file]),
    };
    wait->span.reason = decoded->is_for_lock ? WAIT_LOCK : WAIT_HANDLE;
    *tag = (struct event_tag){TAG_RUNTIME_WAIT, wait->span.thread, wait->is_selected, false};
    if (decoded->owner_tid == 0 || decoded->owner_tid == event->tid)
        return true;
    wait->span.waker = row_maker_thread(&stream->rows, event->pid, decoded->owner_tid, event->time);
    wait->span.waker_holds_lock = true;
    return wait->span.waker != NO_ID;
}

static bool stop_wait(struct runtime_wait *wait, struct state_stream *stream, const struct event *event,
                      bool is_state)
{
    wait->is_open = false;
    wait->span.end = event->time;
    /* Where events were lost, this can be the stop of a later wait. */
    uint64_t told_ns;
    bool is_own_stop =
        !wait->is_amid_losses ||
        (is_runtime_event(event, CLR_CONTENTION_STOP) && decode_clr_wait_ns(event, &told_ns) &&
         clock_nanoseconds(stream->clock, event->time - wait->span.start) <= told_ns + MAX_UNREPORTED_NS);
    return !is_state || !is_own_stop || !wait->is_selected || state_stream_add_span(stream, wait->span);
}

bool runtime_waits_see(struct runtime_waits *waits, struct state_stream *stream, const struct event *event,
                       struct event_tag *tag)
{
    struct runtime_wait_event decoded;
    if (!decode_runtime_wait(event, &decoded))
        return true;
    uint32_t thread = row_maker_thread(&stream->rows, event->pid, event->tid, event->time);
    if (thread == NO_ID)
        return false;
    for (uint32_t next = (uint32_t)waits->by_thread.count; next <= thread; next++)
        if (!vector_push(&waits->by_thread, (struct runtime_wait){.span.thread = next}))
            return false;
    struct runtime_wait *wait = &waits->by_thread.items[thread];
    if (decoded.is_start)
        return start_wait(wait, stream, event, &decoded, tag);
    return !wait->is_open || decoded.is_for_lock != (wait->span.reason == WAIT_LOCK) ||
           stop_wait(wait, stream, event, waits->are_states);
}

bool runtime_waits_take(struct runtime_waits *waits, struct state_stream *stream, struct event_tag tag,
                        const struct stacked_event *event)
{
    struct state_span *span = &waits->by_thread.items[tag.id].span;
    struct profile_row row;
    if (span->start != event->time)
        return true;
    if (!state_stream_resolve(stream, event, &row))
        return false;
    span->node = row.count > 0 ? row.node : ROOT_NODE;
    span->shape = (uint8_t)row.shape;
    span->route = row.route;
    return true;
}

bool runtime_waits_finish(struct runtime_waits *waits, struct state_stream *stream)
{
    const struct stack_table *stacks = stream->rows.stacks;
    for (size_t i = 0; waits->are_states && i < waits->by_thread.count; i++) {
        struct runtime_wait *wait = &waits->by_thread.items[i];
        if (!wait->is_open || !wait->is_selected || wait->is_amid_losses)
            continue;
        int64_t exit_time =
            process_end_time(timeline_process(stacks->timeline, stacks->threads.items[i].process));
        wait->span.end = min_i64(exit_time, recording_end(stream->evidence->recording));
        wait->span.is_unfinished = true;
        if (!state_stream_add_span(stream, wait->span))
            return false;
    }
    return true;
}
