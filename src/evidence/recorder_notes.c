#include "evidence/recorder_notes.h"

#include "decode/recorded_exit.h"
#include "decode/recorded_trigger.h"

static bool add_exit(struct evidence *evidence, const struct event *event, const struct recorded_exit *exit)
{
    struct process_record record = {
        .news = PROCESS_DESCRIBED,
        .pid = event->pid,
        .parent_pid = NO_ID,
        .name = NO_ID,
        .other_name = NO_ID,
        .command_line = NO_ID,
        .time = event->time,
        .has_exit_code = exit->status != -1,
        .exit_code = exit->status,
        .noted_exit = {
            .is_noted = true, .reason = exit->reason, .status = exit->status, .signal = exit->signal}};
    struct noted_exit *noted = &record.noted_exit;
    return evidence_keep_text(evidence, ENCODING_UTF16, exit->exception_type, &noted->exception_type) &&
           evidence_keep_free_text(evidence, exit->message, &noted->message) &&
           evidence_keep_free_text(evidence, exit->stack, &noted->stack) &&
           process_table_add(&evidence->timeline->processes, record);
}

bool recorder_notes_add_event(struct evidence *evidence, const struct event *event)
{
    struct recorded_target target;
    struct file_evidence *file = &evidence->files[event->file];
    if (decode_recorded_ending(event, &file->ending)) {
        file->has_ending = true;
        file->ending_time = event->time;
    }
    if (event->type->id == JITSTACK_TRIGGER)
        return decode_recorded_trigger(evidence->recording, event, &evidence->converter,
                                       &evidence->timeline->trigger);
    struct recorded_exit exit;
    if (decode_recorded_exit(event, &exit))
        return add_exit(evidence, event, &exit);
    struct recorded_thread thread;
    if (decode_recorded_thread(event, &thread))
        return evidence_name_thread(
            evidence, (struct thread_name){.tid = thread.tid, .time = event->time, .pid = event->pid},
            ENCODING_UTF16, thread.name);
    if (!decode_recorded_target(event, &target))
        return thread_clocks_add_event(&evidence->clocks, &evidence->recording->clock, event);
    file->origin = target.origin;
    struct process_record record = {.news = PROCESS_NAMED,
                                    .pid = event->pid,
                                    .parent_pid = NO_ID,
                                    .other_name = NO_ID,
                                    .command_line = NO_ID,
                                    .time = event->time};
    return evidence_keep_text(evidence, ENCODING_UTF16, target.name, &record.name) &&
           process_table_add(&evidence->timeline->processes, record);
}

/* The trace's id for the process that the recorder knew by that id when the child started; or NO_ID. */
static uint32_t find_relative(const struct evidence *evidence, size_t child, uint32_t host_pid)
{
    const struct file_evidence *files = evidence->files;
    size_t found = SIZE_MAX;
    for (size_t i = 0; host_pid != 0 && i < evidence->recording->files.count; i++)
        if (files[i].origin.host_pid == host_pid &&
            files[i].origin.start_ticks <= files[child].origin.start_ticks &&
            (found == SIZE_MAX || files[i].origin.start_ticks > files[found].origin.start_ticks))
            found = i;
    return found == SIZE_MAX ? NO_ID : evidence->recording->files.items[found].header.pid;
}

void recorder_notes_describe_origin(struct process *process, const struct evidence *evidence, size_t file)
{
    const struct recorded_origin *origin = &evidence->files[file].origin;
    uint32_t own_pid = evidence->recording->files.items[file].own_pid;
    if (origin->host_pid != 0 && origin->host_pid != own_pid && own_pid != NO_PID)
        process->host_pid = origin->host_pid;
    if (origin->parent_pid != 0 && process->parent_pid == NO_ID) {
        uint32_t parent = find_relative(evidence, file, origin->parent_pid);
        process->parent_pid = parent != NO_ID ? parent : origin->parent_pid;
        process->ancestor_pid =
            parent != NO_ID ? parent : find_relative(evidence, file, origin->ancestor_pid);
    }
    const struct recording *recording = evidence->recording;
    const struct trace_clock *clock = &recording->files.items[file].header.clock;
    if (origin->start_filetime == 0 || origin->start_filetime > clock->start_filetime ||
        process->start_time != INT64_MIN)
        return;
    double age = (double)(clock->start_filetime - origin->start_filetime) / FILETIME_PER_SECOND;
    double start =
        clock_seconds(&recording->clock, recording_time(recording, (uint32_t)file, clock->start_ticks)) - age;
    if (start > 0)
        process->start_time = clock_ticks_at(&recording->clock, start);
}

void recorder_notes_describe_ending(struct process *process, const struct file_evidence *file)
{
    const struct recorded_ending *ending = &file->ending;
    static const enum run_ending endings[] = {
        [RECORDED_ASKED] = RUN_STOPPED,        [RECORDED_DURATION] = RUN_STOPPED,
        [RECORDED_EVENT] = RUN_STOPPED,        [RECORDED_OUTPUT_FAILED] = RUN_RECORDER_FAILED,
        [RECORDED_TARGET_EXITED] = RUN_EXITED, [RECORDED_TARGET_DIED] = RUN_DIED,
        [RECORDED_ERROR] = RUN_RECORDER_FAILED};
    /* If one of several recordings saw the process end, the others must not overwrite that. */
    if (process->ending != RUN_EXITED && process->ending != RUN_DIED)
        process->ending = endings[ending->cause];
    if (endings[ending->cause] == RUN_EXITED || endings[ending->cause] == RUN_DIED)
        process->exit_time = min_i64(process->exit_time, file->ending_time);
    process->died_with_events |= endings[ending->cause] == RUN_DIED && !ending->is_of_kernel;
    process->lacks_last_events |= ending->was_abandoned || ending->is_cut_short;
    /* The command's status can be that of a script around the process. */
    if (ending->exit_status >= 0 && !(process->noted_exit.is_noted && process->noted_exit.status != -1)) {
        process->has_exit_code = true;
        process->exit_code = ending->exit_status;
    }
}
