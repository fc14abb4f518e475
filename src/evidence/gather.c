#include "evidence/gather.h"

#include "decode/kernel_sampler_events.h"
#include "decode/request_events.h"
#include "decode/task_events.h"
#include "event/origin.h"
#include "evidence/clr_coverage.h"
#include "evidence/clr_lifetimes.h"
#include "evidence/clr_records.h"
#include "evidence/code_lists.h"
#include "evidence/kernel_evidence.h"
#include "evidence/perf_processes.h"
#include "evidence/recorder_notes.h"
#include "evidence/same_events.h"
#include "evidence/trimmed_range.h"
#include "evidence/universal.h"

static void note_kind(struct evidence *evidence, const struct event *event)
{
    const struct event_type *type = event->type;
    bool is_of_runtime = type->provider == PROVIDER_CLR;
    evidence->has_stacks |= event->stack.count > 0 || type->provider == PROVIDER_KERNEL_STACK ||
                            (is_of_runtime && type->id == CLR_STACK_WALK);
    evidence->has_linux_switches |= is_linux_switch(type);
    evidence->timeline->has_linux_samples |= is_kernel_sampler_sample(type) || is_linux_switch(type);
    if (is_of_runtime && type->id < COUNT_OF(evidence->has_runtime_event))
        evidence->has_runtime_event[type->id] = true;
}

static void note_task_event(struct evidence *evidence, const struct event *event)
{
    struct task_event task;
    if (!decode_task_event(event, &task))
        return;
    evidence->has_task_events |= task.step == TASK_RUNS || task.step == AWAIT_BEGINS;
    evidence->has_async_creations |= task.kind == TASK_OF_ASYNC_METHOD;
    evidence->has_awaits |= task.step == AWAIT_BEGINS;
    evidence->files[event->file].has_awaits |= task.step == AWAIT_BEGINS;
    evidence->has_await_ends |= task.step == AWAIT_ENDS;
}

static void note_request_event(struct evidence *evidence, const struct event *event)
{
    struct request_event decoded;
    if (!decode_request_event(event, &decoded))
        return;
    struct file_evidence *file = &evidence->files[event->file];
    evidence->has_requests |= decoded.step == REQUEST_STARTS;
    file->has_activity_changes |= decoded.step == ACTIVITY_IS_SET;
    file->has_task_creations |= decoded.step == WORK_IS_CREATED;
    file->has_task_runs |= decoded.step == WORK_RUNS;
}

/* In nettrace 6 every event of a thread has its name, so only a change is noted. */
static bool note_thread_name(struct evidence *evidence, const struct event *event)
{
    struct bytes name = event->origin->thread_name;
    uint64_t key = id_pair(event->pid, 0) ^ event->tid;
    uint32_t id = id_map_get(&evidence->row_names, key);
    if (id != NO_ID && bytes_equal(name, timeline_string(evidence->timeline, id)))
        return true;
    uint32_t kept;
    if (!evidence_keep_text(evidence, ENCODING_UTF8, name, &kept))
        return false;
    struct thread_name record = {.tid = event->tid, .time = event->time, .pid = event->pid, .name = kept};
    return kept == id || (id_map_put(&evidence->row_names, key, kept) &&
                          thread_table_add_name(&evidence->timeline->threads, record));
}

static void add_kernel_sample(struct evidence *evidence, const struct event *event)
{
    struct sampler_event told;
    evidence->has_sparse_samples |= decode_sampler_event(event, &told) && told.flags & SAMPLER_SPARSE;
    evidence_add_sample(evidence, event, &evidence->cpu_samples);
}

bool evidence_add_event(struct evidence *evidence, const struct event *event)
{
    note_kind(evidence, event);
    if (event->origin && event->origin->thread_name.size > 0 && !note_thread_name(evidence, event))
        return false;
    if (evidence->recording->files.items[event->file].header.container == CONTAINER_PERF &&
        !perf_processes_add_event(evidence, event))
        return false;
    switch (event->type->provider) {
    case PROVIDER_SAMPLE_PROFILER:
        evidence->files[event->file].is_managed = true;
        if (is_thread_sample(event->type))
            evidence_add_sample(evidence, event, &evidence->thread_samples);
        else if (is_kernel_sampler_sample(event->type))
            add_kernel_sample(evidence, event);
        return true;
    case PROVIDER_CLR:
    case PROVIDER_CLR_RUNDOWN:
    case PROVIDER_EVENTPIPE:
        return event->pid == LOST_PID || clr_records_add_event(evidence, event);
    case PROVIDER_CLR_PRIVATE:
        return inline_trees_add_event(&evidence->inline_trees, event);
    case PROVIDER_UNIVERSAL_SYSTEM:
        return event->pid == LOST_PID || universal_add_event(evidence, event);
    case PROVIDER_UNIVERSAL_EVENTS:
        return universal_add_event(evidence, event);
    case PROVIDER_JITSTACK:
        decode_sampler_losses(event, &evidence->lost_samples, &evidence->lost_switches);
        clr_coverage_add_note(evidence, event);
        trimmed_range_add_note(evidence, event);
        return recorder_notes_add_event(evidence, event) && kernel_evidence_add_event(evidence, event);
    case PROVIDER_LINUX_PERF:
    case PROVIDER_OTHER:
        note_task_event(evidence, event);
        note_request_event(evidence, event);
        return true;
    default:
        return kernel_evidence_add_event(evidence, event);
    }
}

bool evidence_end_events(struct evidence *evidence)
{
    struct recording *recording = evidence->recording;
    struct timeline *timeline = evidence->timeline;
    for (uint32_t i = 0; i < recording->files.count; i++) {
        const struct sample_tally *tally = &recording->files.items[i].tally;
        if (recording->files.items[i].header.container == CONTAINER_ETL) {
            evidence->cpu_samples += tally->count;
            evidence->idle_samples += tally->count;
        } else {
            evidence->thread_samples += tally->count;
        }
        if (tally->count > 0) {
            evidence_note_sample_time(evidence, i, recording_time(recording, i, tally->earliest));
            evidence_note_sample_time(evidence, i, recording_time(recording, i, tally->latest));
        }
    }
    thread_table_seal(&timeline->threads);
    return perf_processes_end_events(evidence) &&
           process_table_seal(&timeline->processes, recording->clock.frequency) &&
           perf_processes_find_jit_memory(evidence);
}

/* Copies what is known of each file, such as lost events, to the file's process. Losses in a file of the
 * whole machine apply to every process. */
static bool describe_processes(struct evidence *evidence)
{
    struct timeline *timeline = evidence->timeline;
    bool machine_has_losses = false;
    bool has_several = recording_is_of_several_processes(evidence->recording);
    for (size_t i = 0; i < evidence->recording->files.count; i++) {
        const struct recording_file *file = &evidence->recording->files.items[i];
        bool has_losses = recording_file_has_gaps(file);
        if (file->header.pid == NO_PID) {
            machine_has_losses |= has_losses;
            continue;
        }
        uint32_t index = process_table_get(&timeline->processes, file->header.pid, file->last_time);
        if (index == NO_ID)
            return false;
        struct process *process = timeline_process(timeline, index);
        process->is_recorded = true;
        process->is_managed |= evidence->files[i].is_managed;
        process->has_lost_events |= has_losses;
        if (has_several)
            process->recorded = time_of_related_files(evidence->recording, file->header.pid);
        recorder_notes_describe_origin(process, evidence, i);
        if (evidence->files[i].has_ending)
            recorder_notes_describe_ending(process, &evidence->files[i]);
    }
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++)
        timeline_process(timeline, i)->has_lost_events |= machine_has_losses;
    return true;
}

bool evidence_seal(struct evidence *evidence, struct error *error)
{
    return check_no_event_twice(evidence->recording, error) && kernel_evidence_seal(evidence) &&
           universal_seal(evidence, error) && perf_processes_seal(evidence) &&
           claim_map_seal(&evidence->timeline->image_claims) && clr_lifetimes_seal(evidence) &&
           code_lists_seal(evidence) && kernel_evidence_identify_images(evidence) &&
           thread_clocks_seal(&evidence->clocks, &evidence->recording->clock,
                              &evidence->timeline->processes) &&
           describe_processes(evidence) && code_map_seal(&evidence->timeline->code);
}
