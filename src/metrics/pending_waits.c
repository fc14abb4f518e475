#include "metrics/pending_waits.h"

#include "evidence/file_names.h"

void pending_waits_deinit(struct pending_waits *pending)
{
    vector_free(&pending->waits);
    vector_free(&pending->free_ids);
    buffer_deinit(&pending->file_name);
}

uint32_t pending_waits_open(struct pending_waits *pending, struct state_span span, bool is_wanted)
{
    if (pending->free_ids.count == 0 && !(vector_push(&pending->free_ids, (uint32_t)pending->waits.count) &&
                                          vector_push(&pending->waits, (struct pending_wait){0})))
        return NO_ID;
    uint32_t id = pending->free_ids.items[--pending->free_ids.count];
    pending->waits.items[id] = (struct pending_wait){span, INT64_MAX, INT64_MIN, 0, 1, is_wanted};
    return id;
}

/* A thread can also be waiting for something else when a transfer of its own ends. Then it is not woken. */
static bool is_ended_by_transfer(const struct pending_wait *wait, const struct state_span *blocked,
                                 const struct trace_clock *clock)
{
    int64_t millisecond = clock->frequency / 1000;
    if (wait->transfer_end == INT64_MIN || blocked->is_unfinished || blocked->reason == WAIT_SLEEP ||
        blocked->reason == WAIT_FOR_WORK || blocked->reason == WAIT_NOT_RECORDED)
        return false;
    /* Without a ready event, the time after the transfer includes that for getting a processor. */
    int64_t slack = wait->ready_at == INT64_MAX
                        ? max_i64(millisecond, (wait->transfer_end - blocked->start) / 4)
                        : millisecond;
    return blocked->end - wait->transfer_end <= slack;
}

static bool name_file(struct pending_waits *pending, struct state_stream *stream,
                      const struct pending_wait *wait, struct state_span *blocked)
{
    struct buffer *name = &pending->file_name;
    name->size = 0;
    if (wait->file_key == 0 ||
        !evidence_write_file_name(stream->evidence, wait->file_key, wait->transfer_end, name))
        return !name->failed;
    blocked->file = name->failed ? NO_ID : intern_add(&stream->rows.stacks->texts, name->data, name->size);
    return blocked->file != NO_ID;
}

bool pending_waits_release(struct pending_waits *pending, struct state_stream *stream, uint32_t id)
{
    struct pending_wait *wait = &pending->waits.items[id];
    if (--wait->holders > 0)
        return true;
    if (!vector_push(&pending->free_ids, id))
        return false;
    if (!wait->is_wanted)
        return true;
    struct state_span blocked = wait->span;
    struct state_span ready =
        state_span_of(blocked.thread, STATE_READY, min_i64(wait->ready_at, blocked.end), blocked.end);
    ready.node = blocked.node;
    ready.is_unfinished = blocked.is_unfinished;
    blocked.is_unfinished &= ready.start == ready.end;
    blocked.end = ready.start;
    if (blocked.reason != WAIT_HARD_FAULT && is_ended_by_transfer(wait, &blocked, stream->clock))
        blocked.reason = WAIT_DISK;
    if (waits_for_disk(&blocked)) {
        blocked.waker = NO_ID; /* whichever thread completed the request */
        blocked.waker_node = ROOT_NODE;
        if (!name_file(pending, stream, wait, &blocked))
            return false;
    }
    return state_stream_add_span(stream, blocked) && state_stream_add_span(stream, ready);
}
