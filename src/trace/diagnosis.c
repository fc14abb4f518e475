#include "trace/diagnosis.h"

#include "decode/clr_costs.h"

#include "base/escape.h"
#include "metrics/metric.h"
#include "metrics/state_tracker.h"

#include <stdio.h>
#include <string.h>

static bool warn_of_ending(struct trace *trace, const struct recording_file *file)
{
    const char *how = "";
    switch (file->health.ending) {
    case ENDING_CLOSED:
        return true;
    case ENDING_NOT_CLOSED:
        if (file->source->whole && trace->archive_warnings.size > 0) /* that is said of the bundle */
            return true;
        how = "was not closed, or is still being written: it stops at";
        break;
    case ENDING_CUT:
        how = file->header.container == CONTAINER_ETL    ? "ends inside a buffer at"
              : file->header.container == CONTAINER_PERF ? "is cut off at"
                                                         : "ends inside a block at";
        break;
    case ENDING_ZEROS:
        how = "holds only zeros from";
        break;
    case ENDING_EXTRA_BYTES:
        how = "has other data after its end mark, from";
        break;
    case ENDING_BAD_HEADER:
        how = "cannot be read past a damaged block header at";
        break;
    }
    return trace_warn(trace, "%s %s byte %s; the %s event%s before it %s read", printable(file->name).text,
                      how, grouped(file->health.ending_offset).text, grouped(file->health.events).text,
                      plural(file->health.events), file->health.events == 1 ? "was" : "were");
}

static bool warn_of_losses(struct trace *trace, const struct recording_file *file)
{
    const struct file_health *health = &file->health;
    struct printable name = printable(file->name);
    return (!file->source->is_partly_unpacked ||
            trace_warn(trace,
                       "%s comes from an archive that is cut off or damaged; %s bytes of it were unpacked",
                       name.text, grouped(file->source->size).text)) &&
           (!health->damaged_places ||
            trace_warn(trace, "%s is damaged in %s place%s, first at byte %s; the events there were skipped",
                       name.text, grouped(health->damaged_places).text, plural(health->damaged_places),
                       grouped(health->first_damage_offset).text)) &&
           (!health->events_lost ||
            trace_warn(trace, "%s is incomplete: %s event%s lost while it was recorded%s%s", name.text,
                       grouped(health->events_lost).text, health->events_lost == 1 ? " was" : "s were",
                       health->damaged_places ? " or in the damaged places" : "",
                       health->rundown_events_lost ? ", which cut its rundown short" : "")) &&
           (!health->buffers_lost ||
            trace_warn(trace, "%s is incomplete: %s buffer%s of events lost while it was recorded", name.text,
                       grouped(health->buffers_lost).text, plural(health->buffers_lost))) &&
           (!health->has_wrapped ||
            trace_warn(trace, "%s is circular and has overwritten its oldest events", name.text));
}

/* The parts of a bundle are listed as the one file that they are. */
static bool list_file(struct trace *trace, const struct recording_file *file, struct file_overview described)
{
    const struct source *bundle = file->source->whole;
    if (bundle) {
        described.size = bundle->size;
        described.damage_offset = -1;
    }
    if (!bundle || file == trace->recording.files.items || file[-1].source->whole != bundle) {
        described.name = trace_keep_text(trace, bundle ? bundle->name : file->name);
        return described.name && vector_push(&trace->overview.files, described);
    }
    struct file_overview *listed = vector_last(&trace->overview.files);
    listed->events += described.events;
    listed->events_lost += described.events_lost;
    listed->is_complete &= described.is_complete;
    return true;
}

static bool warn_of_new_pid(struct trace *trace, const struct recording_file *file)
{
    return file->header.pid == file->own_pid ||
           trace_warn(trace, "different processes had the id %u, so that of %s is shown as %u", file->own_pid,
                      printable(file->source->whole ? file->source->whole->name : file->name).text,
                      file->header.pid);
}

static bool add_file(struct trace *trace, const struct recording_file *file)
{
    static const char *const formats[] = {[CONTAINER_ETL] = "etl",
                                          [CONTAINER_NETTRACE] = "nettrace",
                                          [CONTAINER_NETPERF] = "netperf",
                                          [CONTAINER_PERF] = "perf.data"};
    struct overview *overview = &trace->overview;
    const struct file_health *health = &file->health;
    bool is_damaged =
        health->ending != ENDING_CLOSED || health->damaged_places > 0 || file->source->is_partly_unpacked;
    struct file_overview described = {
        .format = formats[file->header.container],
        .version = file->header.version,
        .pointer_size = file->header.pointer_size,
        .size = file->source->size,
        .events = health->events,
        .events_lost = health->events_lost,
        .damage_offset = health->damaged_places            ? (int64_t)health->first_damage_offset
                         : health->ending != ENDING_CLOSED ? (int64_t)health->ending_offset
                                                           : -1,
        .is_complete = !is_damaged && !health_has_losses(health),
    };
    overview->events += health->events;
    overview->events_lost += health->events_lost;
    overview->buffers_lost = add_saturating(overview->buffers_lost, health->buffers_lost);
    overview->is_damaged |= is_damaged;
    overview->is_complete &= described.is_complete;
    overview->is_etw |= file->header.container == CONTAINER_ETL;
    overview->is_of_perf |= file->header.container == CONTAINER_PERF;
    overview->processor_count = (uint32_t)max_u64(overview->processor_count, file->header.processor_count);
    overview->os_build = (uint32_t)max_u64(overview->os_build, file->header.os_build);
    double seconds = clock_seconds(&trace->recording.clock, file->last_time);
    overview->seconds = seconds > overview->seconds ? seconds : overview->seconds;
    return list_file(trace, file, described) && warn_of_new_pid(trace, file) && warn_of_ending(trace, file) &&
           warn_of_losses(trace, file);
}

static void note_run_ending(struct trace *trace)
{
    struct overview *overview = &trace->overview;
    overview->exit_code = -1;
    size_t top_count = 0;
    for (uint32_t i = 0; i < trace->timeline.processes.processes.count; i++) {
        const struct process *process = timeline_process(&trace->timeline, i);
        if (process->ending == RUN_ENDING_UNKNOWN)
            continue;
        overview->lacks_last_events |= process->lacks_last_events;
        overview->is_complete &= !process->died_with_events && process->ending != RUN_RECORDER_FAILED;
        overview->deaths += process->died_with_events;
        /* Of several processes, only one that started all the others speaks for the recording. */
        if (process->ancestor_pid != NO_ID && recording_is_of_several_processes(&trace->recording))
            continue;
        overview->ending = ++top_count == 1 ? process->ending : RUN_ENDING_UNKNOWN;
        overview->exit_code = top_count == 1 && process->has_exit_code ? process->exit_code : -1;
    }
    overview->is_complete &= !overview->lacks_last_events;
    overview->is_header_only =
        !overview->is_of_perf && !overview->is_etw && overview->is_damaged && overview->events == 0;
}

static bool warn_of_cut_rundowns(struct trace *trace)
{
    const struct timeline *timeline = &trace->timeline;
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++) {
        const struct process *process = timeline_process(timeline, i);
        if (process->rundown != RUNDOWN_CUT_SHORT)
            continue;
        trace->overview.has_cut_rundown = true;
        trace->overview.is_complete = false;
        if (!trace_warn(trace, "the rundown of process %u is cut short; the methods that it got to are used",
                        process->pid))
            return false;
    }
    return true;
}

static bool warn_of_mixed_samples(struct trace *trace)
{
    const struct evidence *evidence = &trace->evidence;
    return evidence->cpu_samples == 0 || evidence->thread_samples == 0 ||
           trace_warn(trace,
                      "the recording has both CPU samples and EventPipe's thread samples; only the "
                      "CPU samples are counted%s",
                      recording_is_of_several_processes(&trace->recording)
                          ? ", so read a process that has none on its own (`jitstack trim --process`)"
                          : "");
}

static bool warn_of_kernel_losses(struct trace *trace)
{
    uint64_t samples = trace->evidence.lost_samples;
    uint64_t switches = trace->evidence.lost_switches;
    return (samples == 0 || trace_warn(trace,
                                       "the recorder fell behind and lost %s CPU sample%s; that time is "
                                       "counted, but has few stacks",
                                       grouped(samples).text, plural(samples))) &&
           (switches == 0 || trace_warn(trace,
                                        "the recorder fell behind and lost %s record%s of context switches; "
                                        "running time near them can count as blocked",
                                        grouped(switches).text, plural(switches)));
}

static bool list_metrics(struct trace *trace)
{
    trace->overview.idle_samples = trace->evidence.idle_samples;
    const struct metric *metric;
    for (size_t i = 0; (metric = metric_at(i)); i++)
        if (metric->is_in(&trace->evidence) && !vector_push(&trace->overview.metrics, &metric->info))
            return false;
    return true;
}

bool diagnose(struct trace *trace)
{
    struct overview *overview = &trace->overview;
    struct calendar_time start = calendar_from_filetime(trace->recording.clock.start_filetime);
    snprintf(overview->start_time, sizeof overview->start_time, "%04u-%02u-%02uT%02u:%02u:%02u.%03uZ",
             start.year, start.month, start.day, start.hour, start.minute, start.second, start.millisecond);
    if (trace->recording.files.items[0].header.container == CONTAINER_PERF &&
        trace->recording.clock.start_filetime == 0)
        strcpy(overview->start_time, "unknown");
    overview->sampling = trace->evidence.cpu_samples      ? SAMPLING_CPU_TIME
                         : trace->evidence.thread_samples ? SAMPLING_THREAD_TIME
                                                          : SAMPLING_NONE;
    overview->has_sparse_samples = trace->evidence.has_sparse_samples;
    overview->states = state_source_of(&trace->evidence);
    overview->has_ready_time = trace_has_state(&trace->evidence, STATE_READY);
    overview->has_ready_events = trace->evidence.has_ready_events;
    overview->has_lock_events = contention_metric.is_in(&trace->evidence) ||
                                evidence_has_runtime_event(&trace->evidence, CLR_CONTENTION_START);
    overview->has_allocations = allocations_metric.is_in(&trace->evidence);
    overview->end_ticks = recording_end(&trace->recording);
    overview->is_complete = true;
    overview->start_unix_ms = trace->recording.clock.start_filetime / 10000 - 11644473600000;
    overview->start_ticks = trace->recording.clock.start_ticks;
    overview->ticks_per_second = trace->recording.clock.frequency;
    for (size_t i = 0; i < trace->recording.files.count; i++)
        if (!add_file(trace, &trace->recording.files.items[i]))
            return false;
    note_run_ending(trace);
    return list_metrics(trace) && warn_of_cut_rundowns(trace) && warn_of_mixed_samples(trace) &&
           warn_of_kernel_losses(trace);
}
