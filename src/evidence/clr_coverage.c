#include "evidence/clr_coverage.h"

#include "decode/noted_span.h"

/* Which kinds of record one file has for the process. */
struct file_contents {
    int64_t last_listed_time;
    bool has_listed_methods;
    bool has_listed_precompiled;
    bool has_open_rundown;
    bool has_finished_rundown;
    bool has_jit_events;
    bool has_entries;
};

void clr_coverage_add_note(struct evidence *evidence, const struct event *event)
{
    struct file_evidence *file = &evidence->files[event->file];
    struct recorded_target target;
    struct time_span ticks;
    /* Images are noted only together with JIT events, also in recordings that do not name their target. */
    file->asked_for_jit_events |= event->type->id == JITSTACK_IMAGE ||
                                  (decode_recorded_target(event, &target) && target.has_jit_events);
    /* The last merge has taken the notes of earlier ones into account. */
    if (!decode_noted_span(evidence->recording, event, JITSTACK_COVERAGE, &ticks) ||
        (file->has_coverage && event->time < file->coverage_noted_at))
        return;
    file->has_coverage = true;
    file->coverage_noted_at = event->time;
    file->coverage = ticks;
}

void clr_coverage_write_note(const struct evidence *evidence, uint32_t pid, struct buffer *payload)
{
    const struct recording *recording = evidence->recording;
    const struct recording_file *first = recording_earliest_file(recording, pid);
    if (recording->files.count == 1 || first->header.container == CONTAINER_ETL || pid == NO_PID)
        return;
    uint32_t process =
        process_table_find(&evidence->timeline->processes, first->header.pid, first->last_time);
    struct time_span seen =
        process == NO_ID ? (struct time_span){0} : timeline_process(evidence->timeline, process)->sees_reuse;
    bool is_needed = seen.from < seen.until && (seen.from != INT64_MIN || seen.until != INT64_MAX);
    for (size_t i = 0; i < recording->files.count; i++)
        is_needed |= evidence->files[i].has_coverage && recording->files.items[i].header.pid == pid;
    if (is_needed)
        encode_noted_span(seen, payload);
}

static void note_record(struct file_contents *file, const struct clr_record *record)
{
    if (record->subject == CLR_METHOD && record->kind == CLAIM_ALIVE && record->text != NO_ID) {
        file->last_listed_time = record->time;
        file->has_listed_methods = true;
        file->has_listed_precompiled |= is_precompiled(record);
    }
    if (record->subject == CLR_RUNDOWN_BEGIN || record->subject == CLR_RUNDOWN_END)
        file->has_open_rundown = record->subject == CLR_RUNDOWN_BEGIN;
    file->has_finished_rundown |= record->subject == CLR_RUNDOWN_END && file->has_listed_methods;
    /* Below the verbose level the runtime reports unloads but no loads. Either kind shows that the session
     * would have recorded the reuse of an address. */
    file->has_jit_events |= record->subject == CLR_METHOD &&
                            (record->kind != CLAIM_ALIVE || record->is_false_unload) &&
                            !is_precompiled(record);
    file->has_entries |= record->subject == CLR_ENTRY;
}

static enum rundown_state rundown_in(const struct recording_file *file, const struct file_contents *contents)
{
    if (file->health.rundown_events_lost > 0 ||
        (contents->has_open_rundown && !contents->has_finished_rundown))
        return RUNDOWN_CUT_SHORT;
    return contents->has_listed_methods ? RUNDOWN_COMPLETE : RUNDOWN_NONE;
}

static bool is_related(const struct recording_file *file, uint32_t pid)
{
    return file->header.pid == NO_PID || file->header.pid == pid;
}

struct time_span time_of_related_files(const struct recording *recording, uint32_t pid)
{
    struct time_span all = {INT64_MAX, recording->clock.start_ticks};
    for (uint32_t i = 0; i < recording->files.count; i++) {
        const struct recording_file *file = &recording->files.items[i];
        if (pid == NO_PID || is_related(file, pid))
            all = (struct time_span){
                min_i64(all.from, recording_time(recording, i, file->header.clock.start_ticks)),
                max_i64(all.until, file->last_time)};
    }
    return all;
}

/* The time that a file covers. An ETL counts until the end of the recording, because ETW sessions are
 * stopped together and the last event can be long before the stop. */
static struct time_span recorded_time(const struct recording *recording, uint32_t index)
{
    const struct recording_file *file = &recording->files.items[index];
    int64_t start = recording_time(recording, index, file->header.clock.start_ticks);
    struct time_span all = time_of_related_files(recording, file->header.pid);
    bool is_last = file->header.container == CONTAINER_ETL || file->last_time >= all.until;
    return (struct time_span){start > all.from ? start : INT64_MIN,
                              is_last ? INT64_MAX : file->last_time + 1};
}

/* The union of two spans, or the longer one if there is a gap between them. */
static struct time_span join_spans(struct time_span a, struct time_span b)
{
    if (a.from <= b.until && b.from <= a.until)
        return (struct time_span){min_i64(a.from, b.from), max_i64(a.until, b.until)};
    return (uint64_t)a.until - (uint64_t)a.from > (uint64_t)b.until - (uint64_t)b.from ? a : b;
}

/* `known_at` is the latest time at which all precompiled code in use is known. */
static void judge_file(const struct evidence *evidence, uint32_t index, const struct file_contents *contents,
                       int64_t known_at, struct process *process)
{
    const struct recording *recording = evidence->recording;
    const struct file_evidence *notes = &evidence->files[index];
    if (recording_file_has_gaps(&recording->files.items[index]))
        return;
    struct time_span recorded = recorded_time(recording, index);
    bool is_first = process->sees_reuse.from == process->sees_reuse.until;
    bool is_noted = (notes->has_coverage || notes->asked_for_jit_events) &&
                    recording->files.items[index].header.pid == process->pid;
    struct time_span seen = notes->has_coverage ? span_intersection(recorded, notes->coverage) : recorded;
    if ((contents->has_jit_events || is_noted) && seen.from < seen.until)
        process->sees_reuse = is_first ? seen : join_spans(process->sees_reuse, seen);
    if (contents->has_entries && known_at != INT64_MIN && known_at >= recorded.from)
        process->knows_precompiled_code_until =
            max_i64(process->knows_precompiled_code_until, recorded.until);
}

bool clr_judge_coverage(const struct evidence *evidence, struct clr_records records, struct process *process)
{
    const struct recording *recording = evidence->recording;
    struct file_contents *files = allocate_zeroed(recording->files.count, sizeof *files);
    if (!files)
        return false;
    int64_t known_at = process->is_traced_from_start ? process->owns_pid.from : INT64_MIN;
    process->is_managed = process->is_recorded = true;
    for (const struct clr_record *record = records.items; record < vector_end(&records); record++) {
        note_record(&files[record->file], record);
        if (record->subject == CLR_METHOD && record->kind == CLAIM_LOAD && record->text != NO_ID)
            process->has_method_loads = true;
        if (record->subject == CLR_METHOD && record->kind == CLAIM_ALIVE)
            process->last_rundown_time = record->time;
        if (record->kind == CLAIM_LOAD && is_core_library(evidence, record)) {
            process->is_traced_from_start = true;
            known_at = max_i64(known_at, record->time);
        }
    }
    for (uint32_t i = 0; i < recording->files.count; i++) {
        const struct recording_file *file = &recording->files.items[i];
        enum rundown_state state = is_related(file, process->pid) || files[i].has_listed_methods
                                       ? rundown_in(file, &files[i])
                                       : RUNDOWN_NONE;
        if (state > process->rundown)
            process->rundown = state;
        /* An ETW rundown lists precompiled methods only if it is asked to. */
        if (state == RUNDOWN_COMPLETE && !recording_file_has_gaps(file) &&
            (file->header.container != CONTAINER_ETL || files[i].has_listed_precompiled))
            known_at = max_i64(known_at, files[i].last_listed_time);
    }
    for (uint32_t i = 0; i < recording->files.count; i++)
        judge_file(evidence, i, &files[i], known_at, process);
    free(files);
    return true;
}
