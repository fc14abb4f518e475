#include "collect/run_notes.h"

#include "decode/clr_events.h"
#include "event/origin.h"

const struct event_origin note_origin = {.capture_thread = ADDED_RECORD_TID};

struct event note_event(const struct event_type *type, const struct trace_header *header, int64_t time,
                        struct bytes payload)
{
    time = max_i64(time, header->clock.start_ticks);
    return (struct event){.type = type,
                          .time = time,
                          .file_time = time,
                          .tid = NO_TID,
                          .pid = header->pid,
                          .pointer_size = header->pointer_size,
                          .payload = payload,
                          .origin = &note_origin};
}

static struct event event_of(const struct event_type *type, const struct trace_header *header, int64_t time,
                             const struct buffer *payload)
{
    return note_event(type, header, time, buffer_bytes(payload));
}

bool note_target(struct event_queue *queue, const struct trace_header *header,
                 const struct recorded_target *target)
{
    static const struct event_type type = {
        .provider = PROVIDER_JITSTACK, .id = JITSTACK_TARGET, .provider_name = "Jitstack", .name = "Target"};
    struct buffer payload = {0};
    encode_recorded_target(target, &payload);
    struct event event = event_of(&type, header, header->clock.start_ticks, &payload);
    bool ok = !payload.failed && event_queue_push(queue, &event);
    buffer_deinit(&payload);
    return ok;
}

bool note_thread_name(struct event_queue *queue, const struct trace_header *header, int64_t time,
                      const struct recorded_thread *thread)
{
    static const struct event_type type = {
        .provider = PROVIDER_JITSTACK, .id = JITSTACK_THREAD, .provider_name = "Jitstack", .name = "Thread"};
    struct buffer payload = {0};
    encode_recorded_thread(thread, &payload);
    struct event event = event_of(&type, header, time, &payload);
    bool ok = !payload.failed && event_queue_push(queue, &event);
    buffer_deinit(&payload);
    return ok;
}

bool note_thread_times(struct event_queue *queue, const struct trace_header *header, int64_t time,
                       const struct buffer *payload)
{
    static const struct event_type type = {.provider = PROVIDER_JITSTACK,
                                           .id = JITSTACK_THREAD_TIMES,
                                           .provider_name = "Jitstack",
                                           .name = "ThreadTimes"};
    struct event event = event_of(&type, header, time, payload);
    return event_queue_push(queue, &event);
}

bool note_ending(struct writer *writer, const struct trace_header *header, int64_t time,
                 const struct recorded_ending *ending)
{
    static const struct event_type type = {
        .provider = PROVIDER_JITSTACK, .id = JITSTACK_ENDING, .provider_name = "Jitstack", .name = "Ending"};
    struct buffer payload = {0};
    encode_recorded_ending(ending, &payload);
    struct event event = event_of(&type, header, time, &payload);
    bool ok = !payload.failed && writer->write(writer, &event);
    buffer_deinit(&payload);
    return ok;
}
