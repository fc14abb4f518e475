/* Writes a trace as a callback edits it. Writers need events in time order, so a first pass only notes the
 * edits, and holds the events that get a time of their own. */
#include "api/events.h"
#include "base/escape.h"
#include "event/origin.h"
#include "schema/guid.h"
#include "trace/destination.h"

#include <math.h>

enum {
    MAX_PAYLOAD_SIZE = 60000, /* fits an ETL's buffer */
    MAX_SECONDS_PAST_END = 3600,
};

struct held_event {
    struct event event;
    size_t order;
};

struct jst_relog {
    struct trace *trace;
    jst_relog_options options;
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

static void *keep(jst_relog *relog, const void *data, size_t size)
{
    void *copy = arena_copy(&relog->storage, data, size);
    relog->has_failed |= !copy;
    return copy;
}

static struct bytes keep_bytes(jst_relog *relog, struct bytes bytes)
{
    return bytes.size == 0 ? (struct bytes){(const uint8_t *)"", 0}
                           : (struct bytes){keep(relog, bytes.data, bytes.size), bytes.size};
}

static const char *keep_text(jst_relog *relog, const char *text)
{
    return text ? keep(relog, text, strlen(text)) : NULL;
}

static bool hold(jst_relog *relog, struct event event)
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
        event.origin = keep(relog, &origin, sizeof origin);
    }
    relog->has_failed =
        relog->has_failed || !vector_push(&relog->held, (struct held_event){event, relog->held.count});
    return !relog->has_failed;
}

static bool read_time(const jst_relog *relog, double seconds, int64_t *time, struct error *error)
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

static void remove_current(jst_relog *relog)
{
    relog->removed.data[relog->number / 8] |= (uint8_t)(1 << relog->number % 8);
}

void jst_relog_drop(jst_relog *relog)
{
    remove_current(relog);
    if (relog->current_held != SIZE_MAX)
        relog->held.items[relog->current_held].event.type = NULL;
    relog->current = NULL;
}

jst_error *jst_relog_restamp(jst_relog *relog, double seconds)
{
    API_REQUIRE(relog);
    struct error error = {0};
    int64_t time = 0;
    if (!relog->current)
        return api_result(error_set(&error, ERROR_BAD_ARGUMENT, "the event has been dropped"), &error);
    bool ok = read_time(relog, seconds, &time, &error);
    if (ok && relog->current_held == SIZE_MAX && (ok = hold(relog, *relog->current)))
        relog->current_held = relog->held.count - 1;
    if (ok) {
        relog->held.items[relog->current_held].event.time = time;
        remove_current(relog);
    }
    return api_result(ok, &error);
}

static bool inject(jst_relog *relog, const jst_new_event *given, struct error *error)
{
    const struct trace_header *header = &relog->trace->recording.files.items[0].header;
    if (!given->provider || !*given->provider || given->payload_size > MAX_PAYLOAD_SIZE ||
        (given->payload_size > 0 && !given->payload) || given->id > UINT16_MAX ||
        given->version > UINT8_MAX || given->level > UINT8_MAX || given->opcode > UINT8_MAX)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "a new event needs a provider, an id of 16 bits, a version, a level and an opcode "
                         "of 8, and at most 60,000 bytes");
    struct event_type type = {
        .provider = provider_from_name(given->provider),
        .id = given->id,
        .version = given->version,
        .level = given->level,
        .opcode = given->opcode,
        .keywords = given->keywords,
        .provider_name = given->provider,
        .name = given->name ? given->name : "",
    };
    if (type.provider != PROVIDER_OTHER)
        type.guid = *provider_guid(type.provider);
    else if (!guid_parse(bytes_of(given->provider), &type.guid))
        type.guid = guid_from_provider_name(bytes_of(given->provider));
    if (has_classic_events(provider_from_guid(&type.guid)))
        return error_set(error, ERROR_UNSUPPORTED,
                         "events of %s have headers of another kind, and cannot be made",
                         printable(given->provider).text);
    struct event event = {
        .type = &type,
        .pid = header->pid == NO_PID ? given->pid : header->pid,
        .tid = given->tid,
        .processor = header->container == CONTAINER_ETL ? 0 : UINT32_MAX, /* an ETL must have one */
        .pointer_size = header->pointer_size,
        .payload = {given->payload, given->payload_size},
    };
    return read_time(relog, given->seconds, &event.time, error) && hold(relog, event);
}

jst_error *jst_relog_inject(jst_relog *relog, const jst_new_event *event)
{
    API_REQUIRE(relog);
    API_REQUIRE(event);
    struct error error = {0};
    jst_new_event known;
    return api_result(api_read_options(&known, sizeof known, event, &error) && inject(relog, &known, &error),
                      &error);
}

static bool edit_event(void *context, const struct shown_event *shown)
{
    jst_relog *relog = context;
    buffer_fill(&relog->removed, 0, relog->number % 8 == 0);
    relog->current = shown->decoded->event;
    relog->current_held = SIZE_MAX;
    bool ok = !relog->removed.failed &&
              (relog->options.edit(relog->options.context, relog, &shown->event) || relog->has_failed ||
               error_set(relog->error, ERROR_CANCELLED, "cancelled"));
    relog->number++;
    return ok && !relog->has_failed;
}

static int compare_held(const void *left, const void *right)
{
    const struct held_event *a = left;
    const struct held_event *b = right;
    return a->event.time != b->event.time ? COMPARE(a->event.time, b->event.time)
                                          : COMPARE(a->order, b->order);
}

static bool write_held_before(jst_relog *relog, int64_t time)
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
    jst_relog *relog = context;
    uint64_t number = relog->number++;
    bool is_removed = number / 8 < relog->removed.size && relog->removed.data[number / 8] >> number % 8 & 1;
    return write_held_before(relog, event->time) &&
           (is_removed || relog->writer->write(relog->writer, event));
}

static bool relog_to(jst_relog *relog, const char *path, uint64_t *count)
{
    struct destination destination;
    bool ok = destination_open(&destination, relog->trace, path, relog->options.compress, relog->error) &&
              api_show_events(relog->trace, edit_event, relog, relog->error);
    vector_sort(&relog->held, compare_held);
    relog->number = 0;
    relog->writer = destination.writer;
    ok = ok &&
         recording_read(&relog->trace->recording, (struct read_options){.in_time_order = true}, write_event,
                        relog, relog->error) &&
         write_held_before(relog, INT64_MAX);
    if (ok && count)
        *count = destination.writer->events;
    return destination_close(&destination, ok, relog->error);
}

jst_error *jst_trace_relog(jst_trace *trace, const jst_relog_options *options, const char *path,
                           uint64_t *count)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct error error = {0};
    jst_relog relog = {.trace = &trace->state, .error = &error};
    bool ok = api_read_options(&relog.options, sizeof relog.options, options, &error) &&
              (relog.options.edit || error_set(&error, ERROR_BAD_ARGUMENT, "relogging needs a callback")) &&
              trace_need_timeline(&trace->state, &error) && relog_to(&relog, path, count);
    buffer_deinit(&relog.removed);
    vector_free(&relog.held);
    arena_deinit(&relog.storage);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}
