/* Tables are written column by column. Frames and stacks keep the profile's ids, with one more of each for
 * samples without a stack; strings are the profile's texts, then the names of categories and of functions. */
#include "export/firefox.h"

#include "base/escape.h"
#include "export/labels.h"
#include "export/sample_order.h"
#include "export/terms.h"
#include "model/state_slices.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* The first in which threads share their stacks. The profiler upgrades older versions as it loads them.
     */
    PROCESSED_VERSION = 60,
    GECKO_VERSION = 32,
    PHASE_INSTANT = 0,
    PHASE_INTERVAL = 1,
};

/* The profiler wants a grey one, for whatever has no other. */
enum category {
    CATEGORY_OTHER,
    CATEGORY_GRADES,
    CATEGORY_MARKERS = CATEGORY_GRADES + GRADE_UNNAMED + 1,
    CATEGORY_STATES = CATEGORY_MARKERS + MARKER_LOSS + 1,
    CATEGORY_IDLE = CATEGORY_STATES + STATE_COUNT,
    CATEGORY_PAUSE,
};

static const struct {
    const char *name;
    const char *color;
} categories[] = {
    [CATEGORY_OTHER] = {"Other", "grey"},
    [CATEGORY_GRADES + GRADE_EXACT] = {"Exact name", "blue"},
    [CATEGORY_GRADES + GRADE_INFERRED] = {"Inferred name", "lightblue"},
    [CATEGORY_GRADES + GRADE_AMBIGUOUS] = {"Ambiguous", "brown"},
    [CATEGORY_GRADES + GRADE_UNNAMED] = {"Unnamed", "yellow"},
    [CATEGORY_MARKERS + MARKER_GC] = {"GC", "orange"},
    [CATEGORY_MARKERS + MARKER_JIT] = {"JIT", "green"},
    [CATEGORY_MARKERS + MARKER_EXCEPTION] = {"Exception", "red"},
    [CATEGORY_MARKERS + MARKER_RUNDOWN] = {"Rundown", "purple"},
    [CATEGORY_MARKERS + MARKER_LOSS] = {"Events lost", "magenta"},
    [CATEGORY_STATES + STATE_RUNNING] = {"Running", "blue"},
    [CATEGORY_STATES + STATE_READY] = {"Ready", "lightred"},
    [CATEGORY_STATES + STATE_BLOCKED] = {"Blocked", "darkgray"},
    [CATEGORY_IDLE] = {"Idle", "transparent"}, /* which leaves the activity graph empty */
    [CATEGORY_PAUSE] = {"GC pause", "orange"},
};

/* Dense rows for distinct keys, each with the frame that first had it. */
struct table {
    struct id_map rows;
    VECTOR(struct frame) frames;
};

struct placed_marker {
    uint32_t track;
    uint32_t category; /* which is its name too */
    uint32_t text;
    size_t order;
    struct time_span time;           /* in nanoseconds since the start */
    const struct state_slice *slice; /* if it shows one */
};

struct writer {
    const struct overview *overview;
    const struct profile *profile;
    struct output *output;
    struct json json;
    struct table functions;
    struct table resources;
    struct table sources;
    struct intern track_ids;
    VECTOR(struct stack_thread) tracks; /* the threads with samples, then those that have only markers */
    size_t sampled_tracks;
    VECTOR(struct placed_marker) markers; /* by track and time */
    struct sample_order order;
    struct id_map pids;
    struct id_map tids;

    /* Where the track that is being written starts in `order` and `markers`. */
    size_t first_sample;
    size_t first_marker;

    /* The states of that track that are not yet in its CPU deltas. */
    const struct state_slice *next_slice;
    size_t slices_left;
    int64_t counted_until;
};

typedef void write_cell(struct writer *writer, size_t row);

static const struct frame *frame_at(const struct writer *writer, size_t index)
{
    static const struct frame no_stack = {
        .label = 0, .method = NO_ID, .module = NO_ID, .file = NO_ID, .line = NO_ID};
    return index < writer->profile->stacks->frames.count ? &writer->profile->stacks->frames.items[index]
                                                         : &no_stack;
}

static bool table_add(struct table *table, uint32_t key, const struct frame *frame)
{
    return id_map_get(&table->rows, key) != NO_ID ||
           (id_map_put(&table->rows, key, (uint32_t)table->frames.count) &&
            vector_push(&table->frames, *frame));
}

static void table_deinit(struct table *table)
{
    id_map_deinit(&table->rows);
    vector_free(&table->frames);
}

static uint32_t function_of(const struct writer *writer, const struct frame *frame)
{
    return id_map_get(&writer->functions.rows, frame->method);
}

/* A function has one source file: that of its first frame with any. */
static bool collect_functions(struct writer *writer)
{
    for (size_t i = 0; i <= writer->profile->stacks->frames.count; i++) {
        const struct frame *frame = frame_at(writer, i);
        if (!table_add(&writer->functions, frame->method, frame) ||
            (frame->module != NO_ID && !table_add(&writer->resources, frame->module, frame)) ||
            (frame->file != NO_ID && !table_add(&writer->sources, frame->file, frame)))
            return false;
        struct frame *function = &writer->functions.frames.items[function_of(writer, frame)];
        if (function->file == NO_ID)
            function->file = frame->file;
    }
    return true;
}

static uint32_t add_track(struct writer *writer, struct stack_thread thread)
{
    uint64_t key[] = {thread.tid, thread.process};
    uint32_t id = intern_add(&writer->track_ids, key, sizeof key);
    return id != writer->tracks.count || vector_push(&writer->tracks, thread) ? id : NO_ID;
}

static int compare_markers(const void *left, const void *right)
{
    const struct placed_marker *a = left;
    const struct placed_marker *b = right;
    return a->track != b->track           ? COMPARE(a->track, b->track)
           : a->time.from != b->time.from ? COMPARE(a->time.from, b->time.from)
                                          : COMPARE(a->order, b->order);
}

static struct time_span span_of(const struct writer *writer, int64_t start, int64_t end)
{
    return (struct time_span){nanoseconds_since_start(writer->overview, start),
                              nanoseconds_since_start(writer->overview, end)};
}

static bool place_marker(struct writer *writer, struct stack_thread thread, struct placed_marker marker)
{
    marker.track = add_track(writer, thread);
    marker.order = writer->markers.count;
    return marker.track != NO_ID && vector_push(&writer->markers, marker);
}

static bool place_states(struct writer *writer, const struct state_slices *all)
{
    for (size_t i = 0; i < all->slices.count; i++) {
        const struct state_slice *slice = &all->slices.items[i];
        struct placed_marker marker = {.category = CATEGORY_STATES + slice->state,
                                       .text = NO_ID,
                                       .time = span_of(writer, slice->start, slice->end),
                                       .slice = slice};
        if (!place_marker(writer, writer->profile->stacks->threads.items[slice->thread], marker))
            return false;
    }
    const struct profile *profile = writer->profile;
    for (const struct process_pause *pause = profile->gc_pauses.items;
         pause < vector_end(&profile->gc_pauses); pause++) {
        int64_t start = nanoseconds_since_start(writer->overview, pause->pause.start);
        struct placed_marker marker = {
            .category = CATEGORY_PAUSE, .text = NO_ID, .time = {start, later_by(start, pause->pause.ns)}};
        if (!place_marker(writer, (struct stack_thread){.process = pause->process}, marker))
            return false;
    }
    return true;
}

static bool collect_tracks(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    for (size_t i = 0; i < profile->stacks->threads.count; i++)
        if (writer->order.starts[i] < writer->order.starts[i + 1] &&
            add_track(writer, profile->stacks->threads.items[i]) == NO_ID)
            return false;
    writer->sampled_tracks = writer->tracks.count;
    for (size_t i = 0; i < profile->markers.count; i++) {
        const struct marker *marker = &profile->markers.items[i];
        struct placed_marker placed = {.category = CATEGORY_MARKERS + (unsigned)marker->kind,
                                       .text = marker->text,
                                       .time = span_of(writer, marker->start, marker->end)};
        if (!place_marker(writer, (struct stack_thread){.tid = marker->tid, .process = marker->process},
                          placed))
            return false;
    }
    if (profile->slices && !place_states(writer, profile->slices))
        return false;
    vector_sort(&writer->markers, compare_markers);
    return true;
}

static void put_text(struct writer *writer, const char *text)
{
    buffer_text(writer->json.out, text);
}

static void put_number(struct writer *writer, uint64_t value)
{
    buffer_decimal(writer->json.out, value);
}

static void put_id(struct writer *writer, uint32_t id, const char *if_none)
{
    if (id == NO_ID)
        put_text(writer, if_none);
    else
        put_number(writer, id);
}

static void put_time(struct writer *writer, int64_t nanoseconds)
{
    write_fixed_point(writer->json.out, nanoseconds, 6);
}

static void put_member(struct writer *writer, const char *key, const char *json)
{
    json_key(&writer->json, key);
    put_text(writer, json);
}

static size_t category_string(const struct writer *writer, size_t category)
{
    return writer->profile->stacks->texts.entries.count + category;
}

static size_t function_string(const struct writer *writer, size_t function)
{
    return category_string(writer, COUNT_OF(categories)) + function;
}

/* Without "module!", because the profiler shows the module itself. */
static const char *function_name(const struct writer *writer, const struct frame *frame)
{
    if (frame->method == NO_ID)
        return NO_STACK_NAME;
    const char *name = intern_string(&writer->profile->stacks->texts, frame->method);
    const char *module_end = frame->module == NO_ID ? NULL : strchr(name, '!');
    return module_end ? module_end + 1 : name;
}

static const char *string_at(const struct writer *writer, size_t index)
{
    if (index >= function_string(writer, 0))
        return function_name(writer, &writer->functions.frames.items[index - function_string(writer, 0)]);
    if (index >= category_string(writer, 0))
        return categories[index - category_string(writer, 0)].name;
    return intern_string(&writer->profile->stacks->texts, (uint32_t)index);
}

static void cell_string(struct writer *writer, size_t row)
{
    put_text(writer, "\"");
    escape_text(writer->json.out, ESCAPE_JSON, string_at(writer, row));
    put_text(writer, "\"");
}

static void cell_stack_frame(struct writer *writer, size_t row)
{
    const struct profile *profile = writer->profile;
    put_number(writer, row < profile->stacks->tree.nodes.count ? profile->stacks->tree.nodes.items[row].frame
                                                               : profile->stacks->frames.count);
}

static void cell_stack_prefix(struct writer *writer, size_t row)
{
    const struct stack_tree *tree = &writer->profile->stacks->tree;
    put_id(writer, row < tree->nodes.count ? tree->nodes.items[row].parent : NO_ID, "null");
}

static void cell_frame_function(struct writer *writer, size_t row)
{
    put_number(writer, function_of(writer, frame_at(writer, row)));
}

static unsigned category_of_label(const struct profile *profile, const struct frame *frame)
{
    struct sample_state state = state_of_leaf(profile->stacks, frame);
    if (!profile->metric->is_of_thread_states || state.state == STATE_RUNNING)
        return CATEGORY_OTHER;
    return state.reason == WAIT_FOR_WORK ? CATEGORY_IDLE : CATEGORY_STATES + (unsigned)state.state;
}

static void cell_frame_category(struct writer *writer, size_t row)
{
    const struct frame *frame = frame_at(writer, row);
    put_number(writer, frame->label == NO_ID ? CATEGORY_GRADES + (unsigned)frame->grade
                                             : category_of_label(writer->profile, frame));
}

static void cell_frame_tier(struct writer *writer, size_t row)
{
    put_number(writer, frame_at(writer, row)->tier);
}

/* A line of another file than the function's would be shown in the wrong one. */
static void cell_frame_line(struct writer *writer, size_t row)
{
    const struct frame *frame = frame_at(writer, row);
    const struct frame *function = &writer->functions.frames.items[function_of(writer, frame)];
    put_id(writer, frame->file == function->file ? frame->line : NO_ID, "null");
}

static void cell_function_name(struct writer *writer, size_t row)
{
    put_number(writer, function_string(writer, row));
}

static void cell_function_resource(struct writer *writer, size_t row)
{
    put_id(writer, id_map_get(&writer->resources.rows, writer->functions.frames.items[row].module), "-1");
}

static void cell_function_source(struct writer *writer, size_t row)
{
    put_id(writer, id_map_get(&writer->sources.rows, writer->functions.frames.items[row].file), "null");
}

static void cell_resource_name(struct writer *writer, size_t row)
{
    put_number(writer, writer->resources.frames.items[row].module);
}

static void cell_source_name(struct writer *writer, size_t row)
{
    put_number(writer, writer->sources.frames.items[row].file);
}

static const struct profile_sample *sample_at(const struct writer *writer, size_t row)
{
    return writer->order.samples[writer->first_sample + row];
}

static void cell_sample_stack(struct writer *writer, size_t row)
{
    const struct profile *profile = writer->profile;
    uint32_t node = profile_recorded_stack(profile, &profile->rows.items[sample_at(writer, row)->row]);
    put_number(writer, node == ROOT_NODE ? profile->stacks->tree.nodes.count : node);
}

static void cell_sample_time(struct writer *writer, size_t row)
{
    put_time(writer, nanoseconds_since_start(writer->overview, sample_at(writer, row)->time));
}

static void cell_sample_weight(struct writer *writer, size_t row)
{
    write_fixed_point(writer->json.out, (int64_t)sample_at(writer, row)->weight,
                      writer->profile->metric->unit == UNIT_NANOSECONDS ? 6 : 0);
}

/* The running time since the sample before. The cells must be written in their order. */
static void cell_sample_cpu(struct writer *writer, size_t row)
{
    int64_t until = sample_at(writer, row)->time;
    int64_t nanoseconds = 0;
    for (; writer->slices_left > 0; writer->next_slice++, writer->slices_left--) {
        const struct state_slice *slice = writer->next_slice;
        int64_t from = max_i64(slice->start, writer->counted_until);
        if (slice->state == STATE_RUNNING && from < until)
            nanoseconds += nanoseconds_since_start(writer->overview, min_i64(slice->end, until)) -
                           nanoseconds_since_start(writer->overview, from);
        if (slice->end > until)
            break;
    }
    writer->counted_until = until;
    put_number(writer, row == 0 ? 0 : (uint64_t)max_i64(nanoseconds, 0));
}

static const struct placed_marker *marker_at(const struct writer *writer, size_t row)
{
    return &writer->markers.items[writer->first_marker + row];
}

static void cell_marker_category(struct writer *writer, size_t row)
{
    put_number(writer, marker_at(writer, row)->category);
}

static void cell_marker_name(struct writer *writer, size_t row)
{
    put_number(writer, category_string(writer, marker_at(writer, row)->category));
}

static void cell_marker_start(struct writer *writer, size_t row)
{
    put_time(writer, marker_at(writer, row)->time.from);
}

static void cell_marker_end(struct writer *writer, size_t row)
{
    struct time_span time = marker_at(writer, row)->time;
    if (time.until > time.from)
        put_time(writer, time.until);
    else
        put_text(writer, "null");
}

static void cell_marker_phase(struct writer *writer, size_t row)
{
    struct time_span time = marker_at(writer, row)->time;
    put_number(writer, time.until > time.from ? PHASE_INTERVAL : PHASE_INSTANT);
}

static void put_state_data(struct writer *writer, const struct state_slice *slice)
{
    const struct stack_table *stacks = writer->profile->stacks;
    struct buffer *out = writer->json.out;
    put_text(writer, "{\"type\":\"ThreadState\"");
    if (slice->state == STATE_BLOCKED)
        buffer_format(out, ",\"reason\":\"%s\"", wait_reason_text(slice->reason));
    if (slice->waker != NO_ID) {
        const struct stack_thread *waker = &stacks->threads.items[slice->waker];
        buffer_format(out, ",\"%s\":\"", slice->waker_holds_lock ? "lockHeldBy" : "wokenBy");
        write_named_thread_label(out, ESCAPE_JSON, stacks->timeline, waker->process, waker->tid);
        put_text(writer, "\"");
    }
    put_text(writer, "}");
}

static void cell_marker_data(struct writer *writer, size_t row)
{
    const struct placed_marker *marker = marker_at(writer, row);
    if (marker->slice) {
        put_state_data(writer, marker->slice);
        return;
    }
    put_text(writer, "{\"type\":\"Runtime\"");
    if (marker->text != NO_ID) {
        put_text(writer, ",\"text\":");
        put_number(writer, marker->text);
    }
    put_text(writer, "}");
}

struct column {
    const char *name;
    write_cell *write;
    const char *constant; /* every cell, if there is no function */
};

static void write_column(struct writer *writer, const struct column *column, size_t length)
{
    put_member(writer, column->name, "[");
    for (size_t row = 0; row < length && output_drain(writer->output); row++) {
        if (row > 0)
            buffer_append(writer->json.out, ",", 1);
        if (column->write)
            column->write(writer, row);
        else
            put_text(writer, column->constant);
    }
    put_text(writer, "]");
}

/* Leaves the table open. The columns end with a nameless one. */
static void begin_table(struct writer *writer, const char *name, const struct column *columns, size_t length)
{
    json_open(&writer->json, name, '{');
    json_unsigned(&writer->json, "length", length);
    for (; columns->name; columns++)
        write_column(writer, columns, length);
}

static void write_table(struct writer *writer, const char *name, const struct column *columns, size_t length)
{
    begin_table(writer, name, columns, length);
    json_close(&writer->json, '}');
}

static void write_shared(struct writer *writer)
{
    static const struct column strings = {"stringArray", cell_string, NULL};
    static const struct column stacks[] = {
        {"frame", cell_stack_frame, NULL}, {"prefix", cell_stack_prefix, NULL}, {0}};
    static const struct column frames[] = {{"func", cell_frame_function, NULL},
                                           {"category", cell_frame_category, NULL},
                                           {"subcategory", cell_frame_tier, NULL},
                                           {"line", cell_frame_line, NULL},
                                           {"column", NULL, "null"},
                                           {"address", NULL, "-1"},
                                           {"inlineDepth", NULL, "0"},
                                           {"nativeSymbol", NULL, "null"},
                                           {"innerWindowID", NULL, "null"},
                                           {0}};
    static const struct column functions[] = {
        {"name", cell_function_name, NULL},     {"resource", cell_function_resource, NULL},
        {"source", cell_function_source, NULL}, {"isJS", NULL, "false"},
        {"relevantForJS", NULL, "false"},       {"lineNumber", NULL, "null"},
        {"columnNumber", NULL, "null"},         {0}};
    /* Type 0 is "unknown". A library would send the profiler to look for its symbols. */
    static const struct column resources[] = {{"name", cell_resource_name, NULL},
                                              {"type", NULL, "0"},
                                              {"lib", NULL, "null"},
                                              {"host", NULL, "null"},
                                              {0}};
    static const struct column sources[] = {
        {"filename", cell_source_name, NULL}, {"uuid", NULL, "null"}, {0}};
    static const struct column symbols[] = {
        {"libIndex", NULL, ""}, {"address", NULL, ""}, {"name", NULL, ""}, {"functionSize", NULL, ""}, {0}};

    json_open(&writer->json, "shared", '{');
    write_column(writer, &strings, function_string(writer, writer->functions.frames.count));
    write_table(writer, "stackTable", stacks, writer->profile->stacks->tree.nodes.count + 1);
    write_table(writer, "frameTable", frames, writer->profile->stacks->frames.count + 1);
    write_table(writer, "funcTable", functions, writer->functions.frames.count);
    write_table(writer, "resourceTable", resources, writer->resources.frames.count);
    write_table(writer, "sources", sources, writer->sources.frames.count);
    write_table(writer, "nativeSymbols", symbols, 0);
    json_close(&writer->json, '}');
}

static void write_categories(struct json *json)
{
    json_open(json, "categories", '[');
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", categories[i].name);
        json_string(json, "color", categories[i].color);
        json_open(json, "subcategories", '[');
        json_string(json, NULL, "Other");
        for (enum tier tier = TIER_UNKNOWN + 1;
             i >= CATEGORY_GRADES && i < CATEGORY_MARKERS && tier < TIER_COUNT; tier++)
            json_string(json, NULL, tier_name(tier));
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

/* The profiler scales its graph by them, which would hide a profile of nothing but waits. */
static bool has_cpu_deltas(const struct profile *profile)
{
    return profile->slices &&
           (strcmp(profile->metric->name, "cpu") == 0 || strcmp(profile->metric->name, "wall") == 0);
}

static void write_meta(struct writer *writer)
{
    struct json *json = &writer->json;
    json_open(json, "meta", '{');
    json_unsigned(json, "version", GECKO_VERSION);
    json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    write_title_json(json, "product", writer->overview);
    json_string(json, "importedFrom", "jitstack@" JITSTACK_VERSION);
    json_unsigned(json, "startTime", (uint64_t)max_i64(writer->overview->start_unix_ms, 0));
    json_unsigned(json, "interval", 1);
    json_unsigned(json, "processType", 0);
    json_unsigned(json, "stackwalk", 1);
    json_boolean(json, "symbolicated", true);
    json_boolean(json, "symbolicationNotSupported", true);
    json_boolean(json, "usesOnlyOneStackType", true);
    json_boolean(json, "sourceCodeIsNotOnSearchfox", true);
    write_categories(json);
    if (has_cpu_deltas(writer->profile))
        put_member(writer, "sampleUnits",
                   "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    put_member(writer, "markerSchema",
               "[{\"name\":\"Runtime\",\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"
               "\"chartLabel\":\"{marker.data.text}\",\"tableLabel\":\"{marker.data.text}\","
               "\"fields\":[{\"key\":\"text\",\"label\":\"Details\",\"format\":\"unique-string\"}]},"
               "{\"name\":\"ThreadState\",\"display\":[\"marker-chart\",\"marker-table\"],"
               "\"chartLabel\":\"{marker.data.reason}\",\"tableLabel\":\"{marker.data.reason}\","
               "\"fields\":[{\"key\":\"reason\",\"label\":\"Waits for\",\"format\":\"string\"},"
               "{\"key\":\"wokenBy\",\"label\":\"Woken by\",\"format\":\"string\"},"
               "{\"key\":\"lockHeldBy\",\"label\":\"Lock held by\",\"format\":\"string\"}]}]");
    json_close(json, '}');
}

/* A track without a thread has the markers of a whole process, and one without a process those of all. */
static bool write_track_identity(struct writer *writer, uint32_t id)
{
    const struct timeline *timeline = writer->profile->stacks->timeline;
    const struct stack_thread *track = &writer->tracks.items[id];
    struct json *json = &writer->json;
    bool has_process = track->process != NO_ID;
    bool has_thread = track->tid != 0 || id < writer->sampled_tracks;
    uint32_t pid =
        has_process
            ? claim_viewer_id(&writer->pids, timeline_process(timeline, track->process)->pid, track->process)
            : claim_viewer_id(&writer->pids, NO_ID, (uint32_t)timeline->processes.processes.count);
    uint32_t tid = claim_viewer_id(&writer->tids, has_thread ? track->tid : NO_ID, id);
    put_member(writer, "name", "\"");
    if (has_thread)
        write_named_thread_label(json->out, ESCAPE_JSON, timeline, track->process, track->tid);
    else
        put_text(writer, "Markers");
    put_text(writer, "\"");
    put_member(writer, "processName", "\"");
    if (has_process)
        write_process_label(json->out, ESCAPE_JSON, timeline, track->process);
    else
        put_text(writer, "Recording");
    put_text(writer, "\"");
    json_key(json, "pid");
    buffer_format(json->out, "\"%" PRIu32 "\"", pid);
    json_unsigned(json, "tid", tid);
    json_boolean(json, "isMainThread", !has_thread);
    json_boolean(json, "showMarkersInTimeline", true);
    json_string(json, "processType", "default");
    json_unsigned(json, "processStartupTime", 0);
    put_member(writer, "processShutdownTime", "null");
    json_unsigned(json, "registerTime", 0);
    put_member(writer, "unregisterTime", "null");
    put_member(writer, "pausedRanges", "[]");
    return pid != NO_ID && tid != NO_ID;
}

static bool write_track(struct writer *writer, uint32_t id)
{
    static const struct column samples[] = {{"stack", cell_sample_stack, NULL},
                                            {"time", cell_sample_time, NULL},
                                            {"weight", cell_sample_weight, NULL},
                                            {0}};
    static const struct column markers[] = {{"name", cell_marker_name, NULL},
                                            {"category", cell_marker_category, NULL},
                                            {"startTime", cell_marker_start, NULL},
                                            {"endTime", cell_marker_end, NULL},
                                            {"phase", cell_marker_phase, NULL},
                                            {"data", cell_marker_data, NULL},
                                            {0}};
    const struct profile *profile = writer->profile;
    size_t samples_end = id < writer->sampled_tracks ? writer->order.starts[sample_at(writer, 0)->thread + 1]
                                                     : writer->first_sample;
    size_t markers_end = writer->first_marker;
    while (markers_end < writer->markers.count && writer->markers.items[markers_end].track == id)
        markers_end++;

    json_open(&writer->json, NULL, '{');
    bool ok = write_track_identity(writer, id);
    begin_table(writer, "samples", samples, samples_end - writer->first_sample);
    if (has_cpu_deltas(profile) && id < writer->sampled_tracks) {
        writer->next_slice =
            state_slices_of(profile->slices, sample_at(writer, 0)->thread, &writer->slices_left);
        writer->counted_until = INT64_MIN;
        write_column(writer, &(struct column){"threadCPUDelta", cell_sample_cpu, NULL},
                     samples_end - writer->first_sample);
    }
    json_string(&writer->json, "weightType",
                profile->metric->unit == UNIT_NANOSECONDS ? "tracing-ms"
                                                          : weight_unit(profile->metric, "samples"));
    json_close(&writer->json, '}');
    write_table(writer, "markers", markers, markers_end - writer->first_marker);
    json_close(&writer->json, '}');
    writer->first_sample = samples_end;
    writer->first_marker = markers_end;
    return ok;
}

static bool write_document(struct writer *writer)
{
    json_open(&writer->json, NULL, '{');
    write_meta(writer);
    put_member(writer, "libs", "[]");
    write_shared(writer);
    json_open(&writer->json, "threads", '[');
    for (uint32_t i = 0; i < writer->tracks.count; i++)
        if (!write_track(writer, i))
            return false;
    json_close(&writer->json, ']');
    json_close(&writer->json, '}');
    return true;
}

bool export_firefox(struct output *output, struct subject subject)
{
    struct writer writer = {.overview = subject.overview,
                            .profile = subject.profile,
                            .output = output,
                            .json = {.out = &output->pending, .is_one_line = true}};
    bool ok = sample_order_init(&writer.order, subject.profile) && collect_functions(&writer) &&
              collect_tracks(&writer) && write_document(&writer);
    table_deinit(&writer.functions);
    table_deinit(&writer.resources);
    table_deinit(&writer.sources);
    intern_deinit(&writer.track_ids);
    vector_free(&writer.tracks);
    vector_free(&writer.markers);
    sample_order_deinit(&writer.order);
    id_map_deinit(&writer.pids);
    id_map_deinit(&writer.tids);
    return ok;
}
