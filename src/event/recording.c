#include "event/recording.h"

#include "base/escape.h"
#include "event/shared_records.h"
#include "event/time_heap.h"
#include "os/source.h"

#include <math.h>

/* Two files of one boot disagree a little on when it was: the calendar is read coarsely and is corrected
 * while the counter runs on. A reboot takes longer than this allows. */
static const double BOOT_TOLERANCE_SECONDS = 5;
static const double MAX_CLOCK_DRIFT = 0.001;

void recording_deinit(struct recording *recording)
{
    vector_free(&recording->files);
    *recording = (struct recording){0};
}

static double seconds_between(int64_t filetime, int64_t later_filetime)
{
    return (double)(later_filetime - filetime) / FILETIME_PER_SECOND;
}

/* How far apart the headers put the machine's start, or 0 if that is as near as one boot allows. */
static double boot_distance(const struct trace_header *a, const struct trace_header *b)
{
    double apart = seconds_between(a->clock.start_filetime, b->clock.start_filetime);
    double tolerance = BOOT_TOLERANCE_SECONDS + MAX_CLOCK_DRIFT * fabs(apart);
    double distance = 0;
    if (a->boot_filetime && b->boot_filetime)
        distance = fabs(seconds_between(a->boot_filetime, b->boot_filetime));
    else if (clock_same_scale(&a->clock, &b->clock))
        distance = fabs(apart - clock_seconds(&a->clock, b->clock.start_ticks));
    /* However far the clocks have drifted, no recording begins before its own boot. */
    if (seconds_between(min_i64(a->clock.start_filetime, b->clock.start_filetime),
                        max_i64(a->boot_filetime, b->boot_filetime)) > BOOT_TOLERANCE_SECONDS)
        tolerance = BOOT_TOLERANCE_SECONDS;
    return distance > tolerance ? distance : 0;
}

bool recording_files_share_bundle(const struct recording_file *a, const struct recording_file *b)
{
    return a->source->whole && a->source->whole == b->source->whole;
}

static bool check_related(const struct recording_file *first, const struct recording_file *second,
                          struct error *error)
{
    const struct trace_header *a = &first->header;
    const struct trace_header *b = &second->header;
    /* The calendar can jump while a bundle is recorded, as when the machine sleeps. */
    bool are_of_one_bundle = recording_files_share_bundle(first, second);
    struct buffer cause = {0};
    if ((a->container == CONTAINER_PERF && (!a->clock.start_filetime || b->container == CONTAINER_ETL)) ||
        (b->container == CONTAINER_PERF && (!b->clock.start_filetime || a->container == CONTAINER_ETL)))
        buffer_text(&cause, "nothing shows that they are of one machine and boot; perf notes the date only "
                            "with -k CLOCK_MONOTONIC");
    else if (a->clock.kind == CLOCK_KIND_COUNTER && b->clock.kind == CLOCK_KIND_COUNTER &&
             a->clock.frequency != b->clock.frequency)
        buffer_format(&cause,
                      "they are of different machines or boots (their clocks tick %s and %s times a second)",
                      grouped((uint64_t)a->clock.frequency).text, grouped((uint64_t)b->clock.frequency).text);
    else if (!are_of_one_bundle && boot_distance(a, b) > 0)
        buffer_format(
            &cause, "they are of different machines or boots (their clocks put the boot %.0f seconds apart)",
            boot_distance(a, b));
    else if (!clock_same_scale(&a->clock, &b->clock) && !(a->boot_filetime && b->boot_filetime))
        buffer_text(&cause, "they use different kinds of clock, and nothing shows that they are of one boot");
    else
        return true;
    error_set(error, ERROR_UNRELATED_FILES, "cannot combine %s and %s: %s", printable(first->name).text,
              printable(second->name).text, buffer_string(&cause));
    buffer_deinit(&cause);
    return false;
}

static int64_t on_recording_clock(const struct recording *recording, const struct trace_clock *clock,
                                  int64_t ticks)
{
    return clock_same_scale(clock, &recording->clock) ? ticks
                                                      : clock_convert(clock, &recording->clock, ticks);
}

int64_t recording_time(const struct recording *recording, uint32_t file, int64_t file_time)
{
    return on_recording_clock(recording, &recording->files.items[file].header.clock, file_time);
}

int64_t recording_end(const struct recording *recording)
{
    int64_t end = recording->clock.start_ticks;
    for (size_t i = 0; i < recording->files.count; i++)
        end = max_i64(end, recording->files.items[i].last_time);
    return end;
}

bool recording_has_file_of_machine(const struct recording *recording)
{
    for (size_t i = 0; i < recording->files.count; i++)
        if (recording->files.items[i].header.pid == NO_PID)
            return true;
    return false;
}

bool recording_is_of_several_processes(const struct recording *recording)
{
    for (size_t i = 1; i < recording->files.count; i++)
        if (recording->files.items[i].header.pid != recording->files.items[0].header.pid)
            return !recording_has_file_of_machine(recording);
    return false;
}

const struct recording_file *recording_earliest_file(const struct recording *recording, uint32_t pid)
{
    const struct recording_file *earliest = NULL;
    for (const struct recording_file *file = recording->files.items; file < vector_end(&recording->files);
         file++)
        if ((pid == NO_PID || file->header.pid == pid) &&
            (!earliest || file->header.clock.start_ticks < earliest->header.clock.start_ticks))
            earliest = file;
    return earliest;
}

bool recording_add(struct recording *recording, const struct source *source, const char *name,
                   reader_open_function *open, struct error *error)
{
    struct reader *reader = open(source, (struct read_options){0}, error);
    if (!reader)
        return error_locate(error, name, 0);
    struct recording_file file = {.source = source, .name = name, .open = open, .header = reader->header};
    file.own_pid = file.header.pid;
    reader->destroy(reader);
    for (size_t i = 0; i < recording->files.count; i++)
        if (!check_related(&recording->files.items[i], &file, error))
            return false;

    if (recording->files.count == 0)
        recording->clock = file.header.clock;
    int64_t start = on_recording_clock(recording, &file.header.clock, file.header.clock.start_ticks);
    if (start < recording->clock.start_ticks) {
        recording->clock.start_filetime = file.header.clock.start_filetime;
        recording->clock.start_ticks = start;
    }
    return vector_push(&recording->files, file);
}

enum {
    EVENTS_PER_REPORT = 16384
};

struct pass {
    struct recording *recording;
    struct read_options options;
    event_visitor *visit;
    void *context;
};

bool recording_refuse_stack(const struct recording *recording, uint32_t file)
{
    const char *name = recording->files.items[file].name;
    error_set(recording->pass_error, ERROR_UNSUPPORTED,
              "%s has a stack of more than %s frames, which is the limit", printable(name).text,
              grouped(MAX_STACK_FRAMES).text);
    return error_locate(recording->pass_error, name, UINT64_MAX);
}

static inline enum read_status advance(const struct pass *pass, uint32_t index, struct reader *reader,
                                       struct error *error)
{
    struct recording *recording = pass->recording;
    struct recording_file *file = &recording->files.items[index];
    enum read_status status;
    while ((status = reader->next(reader, error)) == READ_WAIT)
        if ((pass->options.pause && !pass->options.pause(pass->context)) ||
            !source_pull(recording->live, reader->position, error))
            return READ_FAILED;
    if (status == READ_EVENT && reader->event.stack.count > MAX_STACK_FRAMES) {
        recording_refuse_stack(recording, index);
        return READ_FAILED;
    }
    if (status == READ_EVENT) {
        reader->health.events++;
        reader->event.file = index;
        file->inherits_gaps |=
            reader->event.type->provider == PROVIDER_JITSTACK && reader->event.type->id == JITSTACK_GAPS;
        reader->event.time = recording->files.count == 1
                                 ? reader->event.file_time
                                 : recording_time(recording, index, reader->event.file_time);
        file->last_time = max_i64(file->last_time, reader->event.time);
    } else if (status == READ_END) {
        file->health = reader->health;
        file->health.events += reader->tally.count;
        file->tally = reader->tally;
        if (file->tally.count > 0)
            file->last_time = max_i64(file->last_time, recording_time(recording, index, file->tally.latest));
    } else if (error->offset_plus_one == 0) {
        error_locate(error, file->name, reader->bytes_read);
    }
    return status;
}

/* Decides between equal times. PerfView expects an image's identity before the image. */
static uint64_t rank_of(const struct event *event)
{
    return (uint64_t)(event->type->provider != PROVIDER_IMAGE_ID) << 32 | event->file;
}

static uint64_t total_size(const struct recording *recording)
{
    uint64_t total = 0;
    for (size_t i = 0; i < recording->files.count; i++)
        total += recording->files.items[i].source->size;
    return total;
}

static bool report_progress(const struct pass *pass, struct reader **readers, bool is_finished,
                            struct error *error)
{
    const struct recording *recording = pass->recording;
    uint64_t done = 0;
    for (size_t i = 0; i < recording->files.count; i++)
        done += min_u64(readers[i]->bytes_read, recording->files.items[i].source->size);
    return recording->live || !recording->watcher.report ||
           recording->watcher.report(recording->watcher.context, done, total_size(recording), is_finished) ||
           error_set(error, ERROR_CANCELLED, "cancelled");
}

/* Whether enough has been read since the last report. */
static inline bool is_report_due(struct reader *reader)
{
    uint64_t done = reader->health.events + reader->tally.count;
    if (done - reader->reported < EVENTS_PER_REPORT)
        return false;
    reader->reported = done;
    return true;
}

static bool read_alone(const struct pass *pass, struct reader *reader, struct error *error)
{
    enum read_status status;
    while ((status = advance(pass, 0, reader, error)) == READ_EVENT) {
        if (!pass->visit(pass->context, &reader->event) ||
            (is_report_due(reader) && !report_progress(pass, &reader, false, error)))
            return false;
    }
    return status == READ_END;
}

static void clear_providers(struct recording_file *file)
{
    for (size_t i = 0; i < PROVIDER_COUNT; i++)
        file->by_provider[i] = (struct sample_tally){0, INT64_MAX, INT64_MIN};
}

static bool visit_once(const struct pass *pass, struct shared_records *shared, struct reader *reader)
{
    struct event *event = &reader->event;
    struct recording_file *file = &pass->recording->files.items[event->file];
    bool is_repeat;
    if (event->pid == file->own_pid)
        event->pid = file->header.pid;
    tally_add(&file->by_provider[event->type->provider], event->time);
    if (!shared_records_add(shared, event, &is_repeat))
        return false;
    return is_repeat || pass->visit(pass->context, event);
}

static bool merge_readers(const struct pass *pass, struct reader **readers, struct error *error)
{
    struct time_heap order = {0};
    struct shared_records shared;
    bool ok = shared_records_init(&shared, pass->recording);
    for (uint32_t i = 0; ok && i < pass->recording->files.count; i++) {
        clear_providers(&pass->recording->files.items[i]);
        enum read_status status = advance(pass, i, readers[i], error);
        ok = status == READ_END || (status == READ_EVENT && time_heap_push(&order, readers[i]->event.time,
                                                                           rank_of(&readers[i]->event)));
    }
    while (ok && order.heap.count > 0) {
        uint32_t index = (uint32_t)order.heap.items[0].stream;
        struct reader *reader = readers[index];
        enum read_status status =
            visit_once(pass, &shared, reader) ? advance(pass, index, reader, error) : READ_FAILED;
        ok =
            status != READ_FAILED && (!is_report_due(reader) || report_progress(pass, readers, false, error));
        if (status == READ_END)
            time_heap_pop(&order);
        else
            time_heap_replace_first(&order, reader->event.time, rank_of(&reader->event));
    }
    shared_records_deinit(&shared);
    time_heap_deinit(&order);
    return ok;
}

bool recording_run_from_memory(struct recording *recording, bool (*run)(void *context), void *context,
                               struct error *error)
{
    struct error *outer_error = recording->pass_error;
    recording->pass_error = error;
    bool ok = run(context);
    recording->pass_error = outer_error;
    uint64_t total = total_size(recording);
    return ok && (!recording->watcher.report ||
                  recording->watcher.report(recording->watcher.context, total, total, true) ||
                  error_set(error, ERROR_CANCELLED, "cancelled"));
}

bool recording_read(struct recording *recording, struct read_options options, event_visitor *visit,
                    void *context, struct error *error)
{
    const struct pass_screen *screen = &recording->screen;
    return screen->read ? screen->read(screen->self, recording, options, visit, context, error)
                        : recording_read_unscreened(recording, options, visit, context, error);
}

bool recording_read_unscreened(struct recording *recording, struct read_options options, event_visitor *visit,
                               void *context, struct error *error)
{
    size_t count = recording->files.count;
    struct reader **readers = allocate_zeroed(count, sizeof(struct reader *));
    if (!readers)
        return false;
    size_t opened = 0;
    for (; opened < count; opened++) {
        const struct recording_file *file = &recording->files.items[opened];
        options.file = (uint32_t)opened;
        readers[opened] = file->open(file->source, options, error);
        if (!readers[opened])
            break;
    }
    recording->has_read_live = recording->live != NULL;
    struct error *outer_error = recording->pass_error;
    recording->pass_error = error;
    struct pass pass = {recording, options, visit, context};
    bool ok = opened == count;
    if (ok) {
        ok = count == 1 ? read_alone(&pass, readers[0], error) : merge_readers(&pass, readers, error);
        ok = report_progress(&pass, readers, true, ok ? error : &(struct error){0}) && ok;
    }
    recording->pass_error = outer_error;
    for (size_t i = 0; i < opened; i++)
        readers[i]->destroy(readers[i]);
    free(readers);
    return ok;
}
