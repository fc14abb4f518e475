#include "export/chromium.h"

#include "base/escape.h"
#include "export/flame_chart.h"
#include "export/labels.h"

#include <inttypes.h>

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000000,
};

struct writer {
    struct json json;
    struct subject subject;
    struct id_map pids;
    struct id_map tids;
    struct buffer place; /* the current thread's "pid" and "tid" members */
    struct buffer names; /* escaped once, end to end */
    size_t *name_starts;
    int64_t sample_start; /* in nanoseconds, like the next */
    int64_t open_until;
};

/* The format has only time, so other weights are drawn to a scale. */
static int64_t nanoseconds_per_unit(const struct metric_info *metric)
{
    if (metric->unit != UNIT_COUNT)
        return 1;
    return metric->is_sampled ? MILLISECOND : MICROSECOND;
}

static int64_t later_by(int64_t time, uint64_t nanoseconds)
{
    return (int64_t)min_u64(add_saturating((uint64_t)time, nanoseconds), INT64_MAX);
}

/* Leaves the name's string open. */
static void begin_metadata(struct writer *writer, const char *kind)
{
    json_key(&writer->json, NULL);
    buffer_format(writer->json.out, "{\"ph\":\"M\",%s,\"name\":\"%s\",\"args\":{\"name\":\"",
                  buffer_string(&writer->place), kind);
}

static bool begin_thread(void *context, uint32_t id)
{
    struct writer *writer = context;
    struct buffer *out = writer->json.out;
    const struct profile *profile = writer->subject.profile;
    const struct stack_thread *thread = &profile->stacks->threads.items[id];
    uint32_t pid = claim_viewer_id(
        &writer->pids, timeline_process(profile->stacks->timeline, thread->process)->pid, thread->process);
    uint32_t tid = claim_viewer_id(&writer->tids, thread->tid, id);
    writer->place.size = 0;
    buffer_format(&writer->place, "\"pid\":%" PRIu32 ",\"tid\":%" PRIu32, pid, tid);
    writer->open_until = 0;

    begin_metadata(writer, "process_name");
    write_process_label(out, ESCAPE_JSON, profile->stacks->timeline, thread->process);
    buffer_text(out, "\"}}");
    begin_metadata(writer, "thread_name");
    write_named_thread_label(out, ESCAPE_JSON, profile->stacks->timeline, thread->process, thread->tid);
    buffer_text(out, "\"}}");
    return pid != NO_ID && tid != NO_ID && !writer->place.failed;
}

static bool begin_sample(void *context, const struct profile_sample *sample, bool reopens)
{
    struct writer *writer = context;
    const struct metric_info *metric = writer->subject.profile->metric;
    int64_t start = nanoseconds_since_start(writer->subject.overview, sample->time);
    /* A sampler's jitter is no pause. */
    uint64_t slack = metric->is_sampled || metric->is_of_thread_states ? MILLISECOND : 0;
    if (start > later_by(writer->open_until, slack)) {
        writer->sample_start = start;
        return true;
    }
    /* speedscope takes an end and a beginning with one name and time for an empty call, and then loses its
     * place in the stack. A pause of a nanosecond parts them and changes no total. */
    writer->sample_start = later_by(writer->open_until, reopens);
    return reopens;
}

static void write_name(struct writer *writer, uint32_t name)
{
    buffer_text(writer->json.out, "\"name\":\"");
    buffer_append(writer->json.out, writer->names.data + writer->name_starts[name],
                  writer->name_starts[name + 1] - writer->name_starts[name]);
    buffer_text(writer->json.out, "\"");
}

/* By hand, because a large file is nothing but these. */
static void write_event(void *context, bool opens, struct chart_frame frame)
{
    struct writer *writer = context;
    struct buffer *out = writer->json.out;
    json_key(&writer->json, NULL);
    buffer_text(out, "{");
    write_name(writer, frame.name);
    buffer_text(out, opens ? ",\"cat\":\"sampleEvent\",\"ph\":\"B\",\"ts\":"
                           : ",\"cat\":\"sampleEvent\",\"ph\":\"E\",\"ts\":");
    write_fixed_point(out, opens ? writer->sample_start : writer->open_until, 3);
    buffer_text(out, ",");
    buffer_append(out, writer->place.data, writer->place.size);
    buffer_text(out, ",\"sf\":");
    buffer_decimal(out, frame.node);
    buffer_text(out, "}");
}

static void end_sample(void *context, const struct profile_sample *sample)
{
    struct writer *writer = context;
    uint64_t scale = (uint64_t)nanoseconds_per_unit(writer->subject.profile->metric);
    writer->open_until = later_by(writer->sample_start, min_u64(sample->weight, INT64_MAX / scale) * scale);
}

static bool escape_names(struct writer *writer)
{
    const struct profile *profile = writer->subject.profile;
    writer->name_starts =
        allocate_zeroed(profile->stacks->names.entries.count + 2, sizeof *writer->name_starts);
    for (uint32_t i = 0; writer->name_starts && i <= profile->stacks->names.entries.count; i++) {
        escape_text(&writer->names, ESCAPE_JSON, flame_chart_name(profile, i));
        writer->name_starts[i + 1] = writer->names.size;
    }
    return writer->name_starts && !writer->names.failed;
}

/* What an event's "sf" refers to. */
static void write_stack_frames(struct writer *writer, struct output *output)
{
    const struct profile *profile = writer->subject.profile;
    struct json *json = &writer->json;
    json_open(json, "stackFrames", '{');
    for (uint32_t node = 0; node <= profile->stacks->tree.nodes.count && output_drain(output); node++) {
        const struct frame *frame =
            node < profile->stacks->tree.nodes.count ? node_frame(profile->stacks, node) : NULL;
        json_key(json, NULL);
        buffer_text(json->out, "\"");
        buffer_decimal(json->out, node);
        buffer_text(json->out, "\":{");
        write_name(writer, frame ? frame->name : (uint32_t)profile->stacks->names.entries.count);
        json_string(json, "category", intern_string(&profile->stacks->texts, frame ? frame->module : NO_ID));
        if (frame && node_parent(profile->stacks, node) != ROOT_NODE)
            json_unsigned(json, "parent", node_parent(profile->stacks, node));
        buffer_text(json->out, "}");
    }
    json_close(json, '}');
}

static bool write_document(struct writer *writer, struct output *output)
{
    const struct profile *profile = writer->subject.profile;
    struct json *json = &writer->json;
    json_open(json, NULL, '{');
    json_open(json, "otherData", '{');
    write_title_json(json, "name", writer->subject.overview);
    json_string(json, "exporter", "jitstack@" JITSTACK_VERSION);
    json_string(json, "metric", profile->metric->name);
    json_unsigned(json, "nanosecondsPerUnit", (uint64_t)nanoseconds_per_unit(profile->metric));
    json_close(json, '}');
    json_string(json, "displayTimeUnit", "ms");
    json_open(json, "traceEvents", '[');
    struct flame_visitor visitor = {begin_thread, begin_sample, write_event, end_sample, NULL, writer};
    if (!flame_chart_walk(profile, output, &visitor))
        return false;
    json_close(json, ']');
    write_stack_frames(writer, output);
    json_close(json, '}');
    return true;
}

bool export_chromium(struct output *output, struct subject subject)
{
    struct writer writer = {.json = {.out = &output->pending, .is_one_line = true}, .subject = subject};
    bool ok = escape_names(&writer) && write_document(&writer, output);
    id_map_deinit(&writer.pids);
    id_map_deinit(&writer.tids);
    buffer_deinit(&writer.place);
    buffer_deinit(&writer.names);
    free(writer.name_starts);
    return ok;
}
