#include "metrics/markers.h"

#include "base/escape.h"
#include "decode/clr_activity.h"
#include "decode/clr_costs.h"
#include "event/origin.h"

enum {
    MAX_OF_A_KIND = 32768,
    MAX_TEXT_BYTES = 1024, /* of one name, in UTF-16 */
    HALF_SLOTS = 4096,
    GC_BACKGROUND = 1,
};

/* One end of a GC or a compilation, until the other comes. A GC can end on another thread, and in a nettrace
 * its stop can then be read first. */
struct half_marker {
    uint64_t id;
    int64_t time;
    uint32_t file;
    uint32_t process;
    uint32_t generation; /* NO_ID if the event does not tell it, like the next two */
    uint32_t reason;
    uint32_t type;
    bool is_used;
    bool is_start;
};

bool marker_collector_init(struct marker_collector *collector, struct profile *profile,
                           const struct evidence *evidence, const struct filter *filter, struct error *error)
{
    *collector = (struct marker_collector){
        .profile = profile,
        .evidence = evidence,
        .filter = filter,
        .collections = allocate_zeroed(HALF_SLOTS, sizeof *collector->collections),
        .compilations = allocate_zeroed(HALF_SLOTS, sizeof *collector->compilations),
        .placed_losses = allocate_zeroed(evidence->recording->files.count, sizeof *collector->placed_losses),
    };
    return collector->collections && collector->compilations && collector->placed_losses &&
           text_converter_init(&collector->converter, error);
}

void marker_collector_deinit(struct marker_collector *collector)
{
    for (size_t i = 0; i < COUNT_OF(collector->series); i++)
        vector_free(&collector->series[i].kept);
    text_converter_deinit(&collector->converter);
    buffer_deinit(&collector->text);
    free(collector->collections);
    free(collector->compilations);
    free(collector->placed_losses);
}

static bool is_selected(const struct marker_collector *collector, const struct marker *marker)
{
    const struct filter *filter = collector->filter;
    return marker->start < filter->span.until && marker->end >= filter->span.from &&
           (marker->tid == 0 ||
            filter_takes_thread(filter, collector->evidence->timeline, marker->process, marker->tid)) &&
           (marker->process == NO_ID ||
            filter_takes_process(filter, collector->evidence->timeline, marker->process));
}

static void halve(struct marker_series *series)
{
    series->kept.count /= 2;
    for (size_t i = 0; i < series->kept.count; i++)
        series->kept.items[i] = series->kept.items[2 * i];
    series->halvings++;
}

/* The marker's text is what collector->text holds, which is left empty. */
static bool offer(struct marker_collector *collector, struct marker marker)
{
    struct marker_series *series = &collector->series[marker.kind];
    struct bytes text = buffer_bytes(&collector->text);
    collector->text.size = 0;
    marker.end = max_i64(marker.start, marker.end);
    if (collector->text.failed)
        return false;
    if (!is_selected(collector, &marker) || series->offered++ % ((uint64_t)1 << series->halvings) != 0)
        return true;
    if (series->kept.count == MAX_OF_A_KIND)
        halve(series);
    marker.start = max_i64(marker.start, collector->filter->span.from);
    marker.end = min_i64(marker.end, collector->filter->span.until);
    marker.text = text.size ? intern_add(&collector->profile->stacks->texts, text.data, text.size) : NO_ID;
    return (text.size == 0 || marker.text != NO_ID) && vector_push(&series->kept, marker);
}

static void append_name(struct marker_collector *collector, struct bytes name)
{
    name.size = (size_t)min_u64(name.size, MAX_TEXT_BYTES);
    if (name.size > 0)
        text_to_utf8(&collector->converter, ENCODING_UTF16, name, &collector->text);
}

static bool are_of_one(const struct half_marker *waiting, const struct half_marker *half)
{
    return waiting->is_used && waiting->id == half->id && waiting->process == half->process &&
           waiting->file == half->file;
}

static struct half_marker *slot_of(struct half_marker *slots, const struct half_marker *half)
{
    return &slots[(half->id + mix_bits(id_pair(half->file, half->process))) % HALF_SLOTS];
}

static bool offer_collection(struct marker_collector *collector, const struct half_marker *start, int64_t end)
{
    static const char *const reasons[] = {"small allocation",
                                          "induced",
                                          "low memory",
                                          "empty",
                                          "large allocation",
                                          "small object heap full",
                                          "large object heap full",
                                          "induced, not forced",
                                          "internal",
                                          "induced by low memory",
                                          "induced, compacting",
                                          "host low on memory",
                                          "provisional mode",
                                          "host low on memory, blocking"};
    struct buffer *text = &collector->text;
    if (start->generation != NO_ID)
        buffer_format(text, "gen %u", start->generation);
    if (start->reason < COUNT_OF(reasons))
        buffer_format(text, "%s%s", text->size ? ", " : "", reasons[start->reason]);
    if (start->type == GC_BACKGROUND)
        buffer_text(text, ", background");
    return offer(collector, (struct marker){MARKER_GC, start->time, end, start->process, NO_ID, 0});
}

/* A GC with one end missing is an instant. */
static bool give_up_collection(struct marker_collector *collector, const struct half_marker *half)
{
    return !half->is_used || offer_collection(collector, half, half->time);
}

static uint32_t read_known(struct cursor *in)
{
    uint32_t value = cursor_u32(in);
    return cursor_ok(in) ? value : NO_ID;
}

static bool add_collection(struct marker_collector *collector, const struct event *event,
                           struct half_marker half)
{
    struct cursor in = cursor_over(event->payload);
    half.id = cursor_u32(&in);
    if (!cursor_ok(&in))
        return true;
    half.is_start = event->type->id == CLR_GC_START;
    half.generation = event->type->version >= 1 ? read_known(&in) : NO_ID;
    half.reason = half.is_start ? read_known(&in) : NO_ID;
    half.type = half.is_start && event->type->version >= 1 ? read_known(&in) : NO_ID;
    struct half_marker *slot = slot_of(collector->collections, &half);
    if (are_of_one(slot, &half) && slot->is_start == half.is_start)
        return true; /* .NET Framework can send two versions of one start */
    if (are_of_one(slot, &half)) {
        slot->is_used = false;
        return offer_collection(collector, half.is_start ? &half : slot,
                                half.is_start ? slot->time : half.time);
    }
    bool ok = give_up_collection(collector, slot);
    *slot = half;
    return ok;
}

/* Several threads can compile one method at once. */
static uint64_t compilation_id(uint64_t method, uint64_t tid)
{
    return mix_bits(method) + tid;
}

static void start_compilation(struct marker_collector *collector, const struct event *event,
                              struct half_marker half)
{
    struct cursor in = cursor_over(event->payload);
    half.id = compilation_id(cursor_u64(&in), event->tid);
    half.is_start = true;
    *slot_of(collector->compilations, &half) = half;
}

static bool end_compilation(struct marker_collector *collector, const struct event *event,
                            struct half_marker half)
{
    struct clr_event method;
    if (!decode_clr_event(event, &method) || !(method.flags & (METHOD_JITTED | METHOD_DYNAMIC)) ||
        method.flags & METHOD_HELPER || is_added_record(event))
        return true;
    half.id = compilation_id(method.id, event->tid);
    struct half_marker *slot = slot_of(collector->compilations, &half);
    struct marker marker = {MARKER_JIT, event->time, event->time, half.process, NO_ID, event->tid};
    if (are_of_one(slot, &half)) {
        slot->is_used = false;
        marker.start = slot->time;
    }
    struct cursor names = cursor_over(method.names);
    append_name(collector, cursor_utf16z(&names));
    buffer_text(&collector->text, collector->text.size ? "." : "");
    append_name(collector, cursor_utf16z(&names));
    return offer(collector, marker);
}

static bool add_runtime_event(struct marker_collector *collector, const struct event *event)
{
    uint32_t id = event->type->id;
    bool is_load = id == CLR_METHOD_LOAD || id == CLR_METHOD_LOAD_VERBOSE;
    if (!is_load && id != CLR_GC_START && id != CLR_GC_STOP && id != CLR_JITTING_STARTED &&
        id != CLR_EXCEPTION_THROWN)
        return true;
    uint32_t process = process_table_get(&collector->evidence->timeline->processes, event->pid, event->time);
    struct half_marker half = {.time = event->time, .file = event->file, .process = process, .is_used = true};
    if (process == NO_ID)
        return false;
    if (is_load)
        return end_compilation(collector, event, half);
    if (id == CLR_JITTING_STARTED) {
        start_compilation(collector, event, half);
        return true;
    }
    if (id != CLR_EXCEPTION_THROWN)
        return add_collection(collector, event, half);
    append_name(collector, decode_clr_exception_type(event));
    return offer(collector,
                 (struct marker){MARKER_EXCEPTION, event->time, event->time, process, NO_ID, event->tid});
}

static bool offer_loss(struct marker_collector *collector, uint32_t file, int64_t start, int64_t end)
{
    uint32_t pid = collector->evidence->recording->files.items[file].header.pid;
    uint32_t process =
        pid == NO_PID ? NO_ID : process_table_find(&collector->evidence->timeline->processes, pid, end);
    return offer(collector, (struct marker){MARKER_LOSS, start, end, process, NO_ID, 0});
}

/* A nettrace shows a loss by a gap in a thread's numbers, so at the first event after it. */
static bool place_losses(struct marker_collector *collector, uint32_t file, uint64_t lost_so_far,
                         int64_t time)
{
    if (lost_so_far <= collector->placed_losses[file])
        return true;
    uint64_t count = lost_so_far - collector->placed_losses[file];
    collector->placed_losses[file] = lost_so_far;
    buffer_format(&collector->text, "%s event%s lost before this", grouped(count).text, plural(count));
    return offer_loss(collector, file, time, time);
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    (void)tag;
    struct marker_collector *collector = self;
    if (event->origin && !place_losses(collector, event->file, event->origin->events_lost, event->time))
        return false;
    if (event->type->provider == PROVIDER_LOST_EVENTS) {
        buffer_text(&collector->text, "events lost before this");
        return offer_loss(collector, event->file, event->time, event->time);
    }
    return event->type->provider != PROVIDER_CLR || add_runtime_event(collector, event);
}

static bool add_remaining_losses(struct marker_collector *collector, uint32_t index)
{
    const struct recording *recording = collector->evidence->recording;
    const struct recording_file *file = &recording->files.items[index];
    const struct file_health *health = &file->health;
    int64_t start = recording_time(recording, index, file->header.clock.start_ticks);
    int64_t end = max_i64(start, file->last_time);
    bool is_etl = file->header.container == CONTAINER_ETL;
    if (!is_etl && !place_losses(collector, index, health->events_lost, end))
        return false;
    if (health->ending != ENDING_CLOSED && health->ending != ENDING_EXTRA_BYTES) {
        buffer_text(&collector->text, "the file is cut off here");
        if (!offer_loss(collector, index, end, end))
            return false;
    }
    if (is_etl && health->events_lost > 0)
        buffer_format(&collector->text, "%s event%s lost, at unknown times",
                      grouped(health->events_lost).text, plural(health->events_lost));
    else if (health->buffers_lost > 0 || health->damaged_places > 0 || file->inherits_gaps)
        buffer_text(&collector->text, "events lost, at unknown times");
    else
        return true;
    return offer_loss(collector, index, start, end);
}

struct rundown {
    const struct clr_record *first; /* NULL between rundowns */
    const struct clr_record *last;
};

static bool end_rundown(struct marker_collector *collector, struct rundown *rundown)
{
    const struct clr_record *first = rundown->first;
    if (!first)
        return true;
    rundown->first = NULL;
    buffer_text(&collector->text, first->is_false_unload ? "rundown by unload events"
                                  : first->is_opening    ? "start rundown"
                                                         : "end rundown");
    if (first->subject == CLR_RUNDOWN_BEGIN && rundown->last->subject != CLR_RUNDOWN_END)
        buffer_text(&collector->text, ", cut short");
    return offer(collector,
                 (struct marker){MARKER_RUNDOWN, first->time, rundown->last->time, first->process, NO_ID, 0});
}

/* Not every rundown has events for its two ends. One that has none ends with a second's pause. */
static bool continues(const struct rundown *rundown, const struct clr_record *record,
                      int64_t ticks_per_second)
{
    return rundown->first && record->process == rundown->first->process &&
           record->subject != CLR_RUNDOWN_BEGIN && rundown->last->subject != CLR_RUNDOWN_END &&
           (rundown->first->subject == CLR_RUNDOWN_BEGIN ||
            record->time - rundown->last->time <= ticks_per_second);
}

/* From the evidence, which knows the unloads that were really a rundown. It is sorted by process and time. */
static bool add_rundowns(struct marker_collector *collector, uint32_t file)
{
    const struct evidence *evidence = collector->evidence;
    struct rundown rundown = {0};
    for (size_t i = 0; i < evidence->clr_records.count; i++) {
        const struct clr_record *record = &evidence->clr_records.items[i];
        if (record->file != file || record->kind != CLAIM_ALIVE || record->tid == ADDED_RECORD_TID)
            continue;
        if (!continues(&rundown, record, evidence->recording->clock.frequency)) {
            if (!end_rundown(collector, &rundown))
                return false;
            rundown.first = record;
        }
        rundown.last = record;
    }
    return end_rundown(collector, &rundown);
}

static int compare_markers(const void *left, const void *right)
{
    const struct marker *a = left;
    const struct marker *b = right;
    return a->start != b->start       ? COMPARE(a->start, b->start)
           : a->kind != b->kind       ? COMPARE(a->kind, b->kind)
           : a->end != b->end         ? COMPARE(b->end, a->end)
           : a->process != b->process ? COMPARE(a->process, b->process)
           : a->tid != b->tid         ? COMPARE(a->tid, b->tid)
                                      : COMPARE(a->text, b->text);
}

static bool finish(void *self)
{
    struct marker_collector *collector = self;
    struct profile *profile = collector->profile;
    for (size_t i = 0; i < HALF_SLOTS; i++)
        if (!give_up_collection(collector, &collector->collections[i]))
            return false;
    for (uint32_t file = 0; file < collector->evidence->recording->files.count; file++)
        if (!add_rundowns(collector, file) || !add_remaining_losses(collector, file))
            return false;
    for (size_t kind = 0; kind < COUNT_OF(collector->series); kind++) {
        const struct marker_series *series = &collector->series[kind];
        profile->markers_left_out += series->offered - series->kept.count;
        for (size_t i = 0; i < series->kept.count; i++)
            if (!vector_push(&profile->markers, series->kept.items[i]))
                return false;
    }
    vector_sort(&profile->markers, compare_markers);
    return true;
}

struct stack_consumer marker_consumer(struct marker_collector *collector)
{
    return (struct stack_consumer){
        .needs = NEEDS_ALL_EVENTS, .see = see, .finish = finish, .self = collector};
}
