#include "export/pprof.h"

#include "base/escape.h"
#include "export/labels.h"
#include "export/protobuf.h"
#include "export/terms.h"
#include "model/state_slices.h"
#include "os/gzip.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Field numbers, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,

    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,

    MAPPING_ID = 1,
    MAPPING_START = 2,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

/* Repeated fields may be interleaved, so each string, function and mapping is written when it is first
 * needed. A location's id is its frame's plus 1. */
struct writer {
    const struct overview *overview;
    const struct profile *profile;
    struct gzip gzip;
    struct intern strings;
    struct id_map functions;
    struct id_map mappings;
    bool has_column[STATE_COUNT]; /* a sample type for its part of the weight */
    struct buffer text;
    struct buffer message; /* a field of the profile */
    struct buffer part;    /* a field of that */
};

static void end_message(struct writer *writer, unsigned field)
{
    protobuf_nest(&writer->gzip.pending, field, &writer->message);
    gzip_drain(&writer->gzip);
}

static void require(struct writer *writer, bool has_memory)
{
    writer->gzip.pending.failed |= !has_memory;
}

/* Moves writer->text to the string table. */
static uint32_t keep_text(struct writer *writer)
{
    size_t known = writer->strings.entries.count;
    uint32_t id = intern_add(&writer->strings, buffer_string(&writer->text), writer->text.size);
    require(writer, id != NO_ID && !writer->text.failed);
    if (id == known)
        protobuf_bytes(&writer->gzip.pending, PROFILE_STRING, buffer_bytes(&writer->text));
    writer->text.size = 0;
    return id;
}

/* pprof prints strings to a terminal as they are. */
static uint32_t string_id(struct writer *writer, const char *text)
{
    escape_text(&writer->text, ESCAPE_TERMINAL, text);
    return keep_text(writer);
}

static void write_value_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    protobuf_integer(&writer->message, VALUE_TYPE_NAME, string_id(writer, name));
    protobuf_integer(&writer->message, VALUE_TYPE_UNIT, string_id(writer, unit));
    end_message(writer, field);
}

/* NULL if the weight is the count. The runtime's sampler also sees threads that are not running. */
static const char *weight_name(const struct writer *writer)
{
    const struct metric_info *metric = writer->profile->metric;
    bool is_of_all_threads = metric->is_sampled && writer->overview->sampling != SAMPLING_CPU_TIME;
    return metric->pprof_type && is_of_all_threads ? "wall" : metric->pprof_type;
}

static struct sample_state state_of_row(const struct profile *profile, const struct profile_row *row)
{
    uint32_t node = profile_recorded_stack(profile, row);
    return node == ROOT_NODE ? (struct sample_state){STATE_RUNNING, WAIT_UNKNOWN}
                             : state_of_leaf(profile->stacks, node_frame(profile->stacks, node));
}

/* Wall time is also given by state. One that never occurs has no type, since it may not be recorded. */
static void write_state_types(struct writer *writer)
{
    static const char *const names[STATE_COUNT] = {"cpu", "ready", "delay"};
    const struct profile *profile = writer->profile;
    if (!profile->metric->is_of_thread_states || strcmp(profile->metric->pprof_type, "wall") != 0)
        return;
    for (size_t i = 0; i < profile->rows.count; i++)
        writer->has_column[state_of_row(profile, &profile->rows.items[i]).state] = true;
    for (int state = 0; state < STATE_COUNT; state++)
        if (writer->has_column[state])
            write_value_type(writer, PROFILE_SAMPLE_TYPE, names[state], "nanoseconds");
}

static void write_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct overview *overview = writer->overview;
    struct buffer *out = &writer->gzip.pending;
    const char *weight = weight_name(writer);
    const char *unit = metric_unit(profile->metric);
    const char *count = profile->metric->pprof_count;
    string_id(writer, ""); /* must be the first */
    write_value_type(writer, PROFILE_SAMPLE_TYPE, count, "count");
    write_state_types(writer); /* pprof opens with the last type */
    if (weight)
        write_value_type(writer, PROFILE_SAMPLE_TYPE, weight, unit);
    write_value_type(writer, PROFILE_PERIOD_TYPE, weight ? weight : count, unit);
    protobuf_integer(out, PROFILE_PERIOD, profile->weight / max_u64(profile->count, 1));
    if (overview->start_unix_ms > 0 && overview->start_unix_ms < INT64_MAX / 1000000)
        protobuf_integer(out, PROFILE_TIME, (uint64_t)overview->start_unix_ms * 1000000);
    protobuf_integer(out, PROFILE_DURATION, (uint64_t)fmax(0, fmin(overview->seconds * 1e9, 0x1p62)));
    if (!overview->is_complete)
        protobuf_integer(out, PROFILE_COMMENT,
                         string_id(writer, "The trace is incomplete; `jitstack info` says why."));
}

/* The PDB's signature and age, as symbol servers spell them. */
static uint32_t build_id(struct writer *writer, const struct image *image)
{
    static const uint8_t guid_order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    if (!pdb_id_is_known(&image->pdb))
        return 0;
    for (size_t i = 0; i < sizeof guid_order; i++)
        buffer_format(&writer->text, "%02x", image->pdb.guid[guid_order[i]]);
    buffer_format(&writer->text, "%" PRIx32, image->pdb.age);
    return keep_text(writer);
}

/* Jitted code lies in no image, so its module is a mapping without addresses. */
static uint32_t mapping_id(struct writer *writer, const struct frame *frame)
{
    const struct timeline *timeline = writer->profile->stacks->timeline;
    uint64_t key = id_pair(frame->image, frame->image == NO_ID ? frame->module : 0);
    uint32_t id = id_map_get(&writer->mappings, key);
    if (id != NO_ID)
        return id;
    id = (uint32_t)writer->mappings.count + 1;
    require(writer, id_map_put(&writer->mappings, key, id));
    struct buffer *out = &writer->message;
    protobuf_integer(out, MAPPING_ID, id);
    if (frame->image == NO_ID) {
        protobuf_integer(out, MAPPING_FILE,
                         string_id(writer, intern_string(&writer->profile->stacks->texts, frame->module)));
    } else {
        const struct image *image = &timeline->images.items[frame->image];
        protobuf_integer(out, MAPPING_START, image->base);
        protobuf_integer(out, MAPPING_LIMIT, add_saturating(image->base, image->size));
        protobuf_integer(out, MAPPING_FILE, string_id(writer, timeline_string(timeline, image->path)));
        protobuf_integer(out, MAPPING_BUILD_ID, build_id(writer, image));
    }
    /* Or pprof would look for names in whatever local file has that path. */
    protobuf_integer(out, MAPPING_HAS_FUNCTIONS, true);
    end_message(writer, PROFILE_MAPPING);
    return id;
}

/* It has no system name: pprof would take that for C++, and strip the arguments that tell overloads apart. */
static uint32_t function_id(struct writer *writer, const struct frame *frame)
{
    const struct intern *texts = &writer->profile->stacks->texts;
    uint64_t key = id_pair(frame->method, frame->file);
    uint32_t id = id_map_get(&writer->functions, key);
    if (id != NO_ID)
        return id;
    id = (uint32_t)writer->functions.count + 1;
    require(writer, id_map_put(&writer->functions, key, id));
    const char *name = frame->method == NO_ID ? NO_STACK_NAME : intern_string(texts, frame->method);
    protobuf_integer(&writer->message, FUNCTION_ID, id);
    protobuf_integer(&writer->message, FUNCTION_NAME, string_id(writer, name));
    protobuf_integer(&writer->message, FUNCTION_FILE, string_id(writer, intern_string(texts, frame->file)));
    end_message(writer, PROFILE_FUNCTION);
    return id;
}

/* An address outside every image differs from run to run, and would only keep profiles from merging. */
static uint64_t address_in_image(const struct profile *profile, const struct frame *frame)
{
    if (frame->image == NO_ID)
        return 0;
    const struct image *image = &profile->stacks->timeline->images.items[frame->image];
    uint64_t address = frame_code_address(profile, frame);
    return address - image->base < image->size ? address : 0;
}

static void write_location(struct writer *writer, size_t index, const struct frame *frame)
{
    uint32_t mapping = mapping_id(writer, frame);
    uint32_t function = function_id(writer, frame);
    protobuf_integer(&writer->message, LOCATION_ID, index + 1);
    protobuf_integer(&writer->message, LOCATION_MAPPING, mapping);
    protobuf_integer(&writer->message, LOCATION_ADDRESS, address_in_image(writer->profile, frame));
    protobuf_integer(&writer->part, LINE_FUNCTION, function);
    protobuf_integer(&writer->part, LINE_NUMBER, frame->line == NO_ID ? 0 : frame->line);
    protobuf_nest(&writer->message, LOCATION_LINE, &writer->part);
    end_message(writer, PROFILE_LOCATION);
}

/* pprof takes the first mapping for the program: here, the module of the outermost named frame in the
 * heaviest stack that has one. */
static void write_main_mapping(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct frame *outermost = NULL;
    uint64_t heaviest = 0;
    for (const struct profile_row *row = profile->rows.items; row < vector_end(&profile->rows); row++) {
        if (row->weight <= heaviest)
            continue;
        for (uint32_t node = row->node; node != ROOT_NODE; node = node_parent(profile->stacks, node)) {
            const struct frame *frame = node_frame(profile->stacks, node);
            if (frame->has_module && frame->body != NO_ID) {
                outermost = frame;
                heaviest = row->weight;
            }
        }
    }
    if (outermost)
        mapping_id(writer, outermost);
}

static void write_label(struct writer *writer, const char *key, unsigned field, uint64_t value)
{
    protobuf_integer(&writer->part, LABEL_KEY, string_id(writer, key));
    protobuf_integer(&writer->part, field, value);
    protobuf_nest(&writer->message, SAMPLE_LABEL, &writer->part);
}

static void write_sample(struct writer *writer, const struct profile_row *row)
{
    const struct profile *profile = writer->profile;
    uint32_t node = profile_recorded_stack(profile, row);
    if (node == ROOT_NODE)
        buffer_varuint(&writer->part, profile->stacks->frames.count + 1);
    for (; node != ROOT_NODE; node = node_parent(profile->stacks, node))
        buffer_varuint(&writer->part, profile->stacks->tree.nodes.items[node].frame + 1);
    protobuf_nest(&writer->message, SAMPLE_LOCATIONS, &writer->part);
    if (weight_name(writer))
        buffer_varuint(&writer->part, row->count);
    struct sample_state state = state_of_row(profile, row);
    for (enum thread_state column = 0; column < STATE_COUNT; column++)
        if (writer->has_column[column])
            buffer_varuint(&writer->part, column == state.state ? row->weight : 0);
    buffer_varuint(&writer->part, row->weight);
    protobuf_nest(&writer->message, SAMPLE_VALUES, &writer->part);
    if (profile->metric->is_of_thread_states)
        write_label(writer, "state", LABEL_TEXT, string_id(writer, thread_state_key(state.state)));
    if (profile->metric->is_of_thread_states && state.state == STATE_BLOCKED)
        write_label(writer, "wait", LABEL_TEXT, string_id(writer, wait_reason_key(state.reason)));

    const struct stack_thread *thread = &profile->stacks->threads.items[row->thread];
    const struct process *process = timeline_process(profile->stacks->timeline, thread->process);
    const char *name =
        process->name == NO_ID ? "?" : timeline_string(profile->stacks->timeline, process->name);
    write_label(writer, "process", LABEL_TEXT, string_id(writer, name));
    if (process->pid != NO_ID)
        write_label(writer, "pid", LABEL_NUMBER, process->pid);
    write_thread_label(&writer->text, thread->tid);
    write_label(writer, "thread", LABEL_TEXT, keep_text(writer));
    write_label(writer, "tid", LABEL_NUMBER, thread->tid);
    const char *thread_name = timeline_thread_name(profile->stacks->timeline, thread->process, thread->tid);
    if (*thread_name)
        write_label(writer, "thread_name", LABEL_TEXT, string_id(writer, thread_name));
    end_message(writer, PROFILE_SAMPLE);
}

static void write_profile(struct writer *writer)
{
    static const struct frame no_stack = {
        .body = NO_ID, .image = NO_ID, .method = NO_ID, .module = NO_ID, .file = NO_ID, .line = NO_ID};
    const struct profile *profile = writer->profile;
    write_header(writer);
    write_main_mapping(writer);
    for (size_t i = 0; i < profile->stacks->frames.count; i++)
        write_location(writer, i, &profile->stacks->frames.items[i]);
    write_location(writer, profile->stacks->frames.count, &no_stack);
    for (size_t i = 0; i < profile->rows.count; i++)
        write_sample(writer, &profile->rows.items[i]);
}

bool export_pprof(struct output *output, struct subject subject)
{
    struct writer writer = {.overview = subject.overview, .profile = subject.profile};
    bool ok = gzip_init(&writer.gzip, output);
    if (ok)
        write_profile(&writer);
    ok = ok && gzip_finish(&writer.gzip);
    gzip_deinit(&writer.gzip);
    intern_deinit(&writer.strings);
    id_map_deinit(&writer.functions);
    id_map_deinit(&writer.mappings);
    buffer_deinit(&writer.text);
    buffer_deinit(&writer.message);
    buffer_deinit(&writer.part);
    return ok;
}
