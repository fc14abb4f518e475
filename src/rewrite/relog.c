#include "rewrite/relog.h"

#include "base/escape.h"
#include "event/origin.h"
#include "schema/guid.h"
#include "trace/destination.h"

#include <math.h>

enum {
    MAX_SECONDS_PAST_END = 3600
};

/* A new or moved event, kept until its time comes. */
struct held_event {
    struct event event; /* its type is NULL if it was dropped after all */
    size_t order;
};

struct relog {
    struct trace *trace;
    const struct relog_options *options;
    struct error *error;
    const struct event *current; /* NULL once it has been dropped */
    size_t current_held;         /* its place among the held, or SIZE_MAX */
    struct buffer removed;       /* a bit for each event */
    VECTOR(struct held_event) held;
    struct arena storage;
    bool has_failed; /* to hold something */
    uint64_t number;
    size_t written_held;
    struct writer *writer;
};

static void *keep(struct relog *relog, const void *data, size_t size)
{
    void *copy = arena_copy(&relog->storage, data, size);
    relog->has_failed |= !copy;
    return copy;
}

static struct bytes keep_bytes(struct relog *relog, struct bytes bytes)
{
    return bytes.size == 0 ? (struct bytes){(const uint8_t *)"", 0}
                           : (struct bytes){keep(relog, bytes.data, bytes.size), bytes.size};
}

static const char *keep_text(struct relog *relog, const char *text)
{
    return text ? keep(relog, text, strlen(text)) : NULL;
}

static bool hold(struct relog *relog, struct event event)
{
    struct event_type type = *event.type;
    type.provider_name = keep_text(relog, type.provider_name);
    type.name = keep_text(relog, type.name);
    type.definition = keep_bytes(relog, type.definition);
    type.traits = keep_bytes(relog, type.traits);
    event.type = keep(relog, &type, sizeof type);
    event.payload = keep_bytes(relog, event.payload);
    event.record = keep_bytes(relog, event.record);
    event.stack.addresses = keep_bytes(relog, raw_stack_bytes(&event.stack)).data;
    if (event.origin) {
        struct event_origin origin = *event.origin;
        origin.labels = keep_bytes(relog, origin.labels);
        origin.thread = keep_bytes(relog, origin.thread);
        origin.capture_thread_row = keep_bytes(relog, origin.capture_thread_row);
        origin.thread_name = keep_bytes(relog, origin.thread_name);
        event.origin = keep(relog, &origin, sizeof origin);
    }
    relog->has_failed =
        relog->has_failed || !vector_push(&relog->held, (struct held_event){event, relog->held.count});
    return !relog->has_failed;
}

static bool read_time(const struct relog *relog, double seconds, int64_t *time, struct error *error)
{
    const struct recording *recording = &relog->trace->recording;
    if (!(seconds >= 0) ||
        (!isinf(seconds) && seconds > relog->trace->overview.seconds + MAX_SECONDS_PAST_END))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "an event cannot be before the trace, or over an hour after its %.3f seconds",
                         relog->trace->overview.seconds);
    *time = isinf(seconds) ? recording_end(recording) + 1 : clock_ticks_at(&recording->clock, seconds);
    return true;
}

static void remove_current(struct relog *relog)
{
    relog->removed.data[relog->number / 8] |= (uint8_t)(1 << relog->number % 8);
}

void relog_drop(struct relog *relog)
{
    remove_current(relog);
    if (relog->current_held != SIZE_MAX)
        relog->held.items[relog->current_held].event.type = NULL;
    relog->current = NULL;
}

bool relog_restamp(struct relog *relog, double seconds, struct error *error)
{
    int64_t time = 0;
    if (!relog->current)
        return error_set(error, ERROR_BAD_ARGUMENT, "the event has been dropped");
    bool ok = read_time(relog, seconds, &time, error);
    if (ok && relog->current_held == SIZE_MAX && (ok = hold(relog, *relog->current)))
        relog->current_held = relog->held.count - 1;
    if (ok) {
        relog->held.items[relog->current_held].event.time = time;
        remove_current(relog);
    }
    return ok;
}

bool relog_inject(struct relog *relog, const struct new_event *given, struct error *error)
{
    const struct recording *recording = &relog->trace->recording;
    const struct recording_file *file = recording_is_of_several_processes(recording)
                                            ? recording_earliest_file(recording, given->pid)
                                            : recording->files.items;
    if (!file)
        return error_set(error, ERROR_BAD_ARGUMENT, "the trace has several processes, and none has the id %u",
                         given->pid);
    const struct trace_header *header = &file->header;
    struct event_type type = given->type;
    type.provider = provider_from_name(type.provider_name);
    if (type.provider != PROVIDER_OTHER)
        type.guid = *provider_guid(type.provider);
    else if (!guid_parse(bytes_of(type.provider_name), &type.guid))
        type.guid = guid_from_provider_name(bytes_of(type.provider_name));
    if (has_classic_events(provider_from_guid(&type.guid)))
        return error_set(error, ERROR_UNSUPPORTED,
                         "events of %s have headers of another kind, and cannot be made",
                         printable(type.provider_name).text);
    struct event event = {
        .type = &type,
        .pid = header->pid == NO_PID ? given->pid : header->pid,
        .tid = given->tid,
        .processor = header->container == CONTAINER_ETL ? 0 : UINT32_MAX, /* an ETL must have one */
        .pointer_size = header->pointer_size,
        .payload = given->payload,
    };
    return read_time(relog, given->seconds, &event.time, error) && hold(relog, event);
}

static int compare_held(const void *left, const void *right)
{
    const struct held_event *a = left;
    const struct held_event *b = right;
    return a->event.time != b->event.time ? COMPARE(a->event.time, b->event.time)
                                          : COMPARE(a->order, b->order);
}

static bool write_held_before(struct relog *relog, int64_t time)
{
    for (;
         relog->written_held < relog->held.count && relog->held.items[relog->written_held].event.time < time;
         relog->written_held++) {
        const struct event *event = &relog->held.items[relog->written_held].event;
        if (event->type && !relog->writer->write(relog->writer, event))
            return false;
    }
    return true;
}

static bool write_event(void *context, const struct event *event)
{
    struct relog *relog = context;
    uint64_t number = relog->number++;
    bool is_removed = number / 8 < relog->removed.size && relog->removed.data[number / 8] >> number % 8 & 1;
    return write_held_before(relog, event->time) &&
           (is_removed || relog->writer->write(relog->writer, event));
}

static enum listing_step edit_event(void *context, const struct listed_event *event)
{
    struct relog *relog = context;
    buffer_fill(&relog->removed, 0, relog->number % 8 == 0);
    relog->current = event->decoded->event;
    relog->current_held = SIZE_MAX;
    bool ok = !relog->removed.failed &&
              (relog->options->edit(relog->options->context, relog, event) || relog->has_failed ||
               error_set(relog->error, ERROR_CANCELLED, "cancelled"));
    relog->number++;
    return ok && !relog->has_failed ? LISTING_GO_ON : LISTING_FAIL;
}

static bool note_edits(struct relog *relog)
{
    struct event_listing listing;
    bool ok = event_listing_init(&listing, relog->trace, &(struct listing_options){.keeps_raw_stacks = true},
                                 relog->error) &&
              event_listing_run(&listing, (struct listing_visitor){.visit = edit_event, .context = relog},
                                relog->error);
    event_listing_deinit(&listing);
    vector_sort(&relog->held, compare_held);
    return ok;
}

static bool write_edited(struct relog *relog, struct writer *writer)
{
    relog->number = 0;
    relog->writer = writer;
    return recording_read(&relog->trace->recording, (struct read_options){.in_time_order = true}, write_event,
                          relog, relog->error) &&
           write_held_before(relog, INT64_MAX);
}

bool relog_trace(struct trace *trace, const struct relog_options *options, const char *path, uint64_t *count,
                 struct error *error)
{
    struct relog relog = {.trace = trace, .options = options, .error = error};
    struct destination destination;
    bool ok = destination_open(&destination, trace, path, options->compress, error) && note_edits(&relog) &&
              write_edited(&relog, destination.writer);
    if (ok && count)
        *count = destination.writer->events;
    ok = destination_close(&destination, ok, error);
    buffer_deinit(&relog.removed);
    vector_free(&relog.held);
    arena_deinit(&relog.storage);
    return ok;
}
