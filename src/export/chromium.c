#include "export/chromium.h"

#include "base/escape.h"
#include "export/chart_slack.h"
#include "export/chromium_states.h"
#include "model/state_slices.h"

#include <inttypes.h>

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000000,
    EVENT_SIZE = 92, /* about, without its name */
};

struct writer {
    struct chromium_events events;
    struct buffer names; /* escaped once, end to end */
    size_t *name_starts;
    struct chart_measures measures;
    uint64_t slack; /* in nanoseconds, like the next two */
    int64_t sample_start;
    int64_t open_until;
    uint64_t *undrawn; /* by thread: the length of its samples that are still to come */
    int64_t thread_end;
    bool is_first_sample; /* of its thread */
};

/* The format has only time, so other weights are drawn to a scale. */
static int64_t nanoseconds_per_unit(const struct metric_info *metric)
{
    if (metric->unit != UNIT_COUNT)
        return 1;
    return metric->is_sampled ? MILLISECOND : MICROSECOND;
}

/* INT64_MAX unless the thread's states tell it. */
static int64_t end_of_thread(struct subject subject, uint32_t thread)
{
    size_t count;
    const struct state_slice *slices = state_slices_of(subject.profile->slices, thread, &count);
    return count == 0 || !subject.profile->metric->is_of_thread_states
               ? INT64_MAX
               : max_i64(nanoseconds_since_start(subject.overview, slices[count - 1].end), 0);
}

static bool begin_thread(void *context, uint32_t id)
{
    struct writer *writer = context;
    writer->open_until = 0;
    writer->is_first_sample = true;
    writer->thread_end = end_of_thread(writer->events.subject, id);
    if (!chromium_events_enter_thread(&writer->events, id))
        return false;
    if (writer->slack > MILLISECOND) {
        chromium_events_begin_metadata(&writer->events, "process_labels", "labels");
        buffer_format(writer->events.json.out, "stacks are drawn up to %" PRIu64 " ms early\"}}",
                      writer->slack / MILLISECOND);
    }
    return true;
}

static bool begin_sample(void *context, const struct profile_sample *sample, bool reopens)
{
    struct writer *writer = context;
    int64_t start = sample_start_of(writer->events.subject, sample);
    /* A sample can stand for runs on both sides of a wait, so a pause must leave room for the rest. */
    uint64_t undrawn = min_u64(writer->undrawn[sample->thread], (uint64_t)writer->thread_end);
    if (writer->thread_end != INT64_MAX)
        start = min_i64(start, writer->thread_end - (int64_t)undrawn);
    writer->undrawn[sample->thread] -= sample->weight;
    bool pauses = writer->is_first_sample || start > later_by(writer->open_until, writer->slack);
    writer->is_first_sample = false;
    if (pauses) {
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
    buffer_text(writer->events.json.out, "\"name\":\"");
    buffer_append(writer->events.json.out, writer->names.data + writer->name_starts[name],
                  writer->name_starts[name + 1] - writer->name_starts[name]);
    buffer_text(writer->events.json.out, "\"");
}

/* By hand, because a large file is nothing but these. */
static void write_event(void *context, bool opens, struct chart_frame frame)
{
    struct writer *writer = context;
    struct buffer *out = writer->events.json.out;
    json_key(&writer->events.json, NULL);
    buffer_text(out, "{");
    write_name(writer, frame.name);
    buffer_text(out, opens ? ",\"cat\":\"sampleEvent\",\"ph\":\"B\",\"ts\":"
                           : ",\"cat\":\"sampleEvent\",\"ph\":\"E\",\"ts\":");
    write_fixed_point(out, opens ? writer->sample_start : writer->open_until, 3);
    buffer_text(out, ",");
    buffer_append(out, writer->events.place.data, writer->events.place.size);
    buffer_text(out, ",\"sf\":");
    buffer_decimal(out, frame.node);
    buffer_text(out, "}");
}

static void end_sample(void *context, const struct profile_sample *sample)
{
    struct writer *writer = context;
    writer->open_until = later_by(writer->sample_start, drawn_length(&writer->measures, sample));
}

static bool sum_up_threads(struct writer *writer)
{
    const struct profile *profile = writer->events.subject.profile;
    writer->undrawn = allocate_zeroed(profile->stacks->threads.count, sizeof *writer->undrawn);
    for (size_t i = 0; writer->undrawn && i < profile->samples.count; i++)
        writer->undrawn[profile->samples.items[i].thread] += profile->samples.items[i].weight;
    return writer->undrawn != NULL;
}

static bool escape_names(struct writer *writer)
{
    const struct profile *profile = writer->events.subject.profile;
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
    const struct profile *profile = writer->events.subject.profile;
    struct json *json = &writer->events.json;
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
    const struct profile *profile = writer->events.subject.profile;
    struct json *json = &writer->events.json;
    json_open(json, NULL, '{');
    json_open(json, "otherData", '{');
    write_title_json(json, "name", writer->events.subject.overview);
    json_string(json, "exporter", "jitstack@" JITSTACK_VERSION);
    json_string(json, "metric", profile->metric->name);
    json_unsigned(json, "nanosecondsPerUnit", (uint64_t)nanoseconds_per_unit(profile->metric));
    json_unsigned(json, "largestShiftNanoseconds", writer->slack);
    json_close(json, '}');
    json_string(json, "displayTimeUnit", "ms");
    json_open(json, "traceEvents", '[');
    struct flame_visitor visitor = {begin_thread, begin_sample, write_event, end_sample, NULL, writer};
    if (!flame_chart_walk(profile, output, &visitor) || !chromium_write_states(&writer->events))
        return false;
    json_close(json, ']');
    write_stack_frames(writer, output);
    json_close(json, '}');
    return true;
}

static bool choose_slack(struct writer *writer, struct output *output)
{
    const struct metric_info *metric = writer->events.subject.profile->metric;
    writer->measures =
        (struct chart_measures){(uint64_t)nanoseconds_per_unit(metric), writer->name_starts, EVENT_SIZE};
    /* A sampler's jitter is no pause. */
    writer->slack = metric->is_sampled || metric->is_of_thread_states ? MILLISECOND : 0;
    return chart_slack_choose(writer->events.subject, &writer->measures, output, &writer->slack);
}

bool export_chromium(struct output *output, struct subject subject)
{
    struct writer writer = {.events = {.subject = subject,
                                       .output = output,
                                       .json = {.out = &output->pending, .is_one_line = true}}};
    bool ok = escape_names(&writer) && sum_up_threads(&writer) && choose_slack(&writer, output) &&
              write_document(&writer, output);
    chromium_events_deinit(&writer.events);
    buffer_deinit(&writer.names);
    free(writer.name_starts);
    free(writer.undrawn);
    return ok;
}
