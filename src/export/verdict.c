#include "export/verdict.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *key;
    const char *text;
    const char *eventpipe_advice;
    const char *etw_advice; /* NULL if it is the same */
} causes[CAUSE_COUNT] = {
    [CAUSE_NO_RUNDOWN] = {"no_rundown", "no rundown",
                          "Record with `jitstack collect`, which takes the rundown first. If there is a "
                          "second trace of this process, or a perf map, give that too.",
                          "Record with the profile from `jitstack wpr-profile`, which asks for JIT events "
                          "and for a rundown at the start."},
    [CAUSE_RUNDOWN_CUT_SHORT] =
        {"rundown_cut_short", "rundown cut short",
         "Let the recorder finish, and give it a buffer that holds the whole rundown (dotnet-trace "
         "--buffersize 256).",
         "Let the rundown finish before the session stops, or ask for it when the recording starts."},
    [CAUSE_EVENTS_LOST] = {"events_lost", "events lost",
                           "Record with a larger buffer (dotnet-trace --buffersize) or fewer providers.",
                           "Record with more or larger buffers, or fewer providers."},
    [CAUSE_PRECOMPILED] =
        {"precompiled_without_image", "precompiled code without its image",
         "Its names are in the DLL. Give the folder of the program or runtime that was recorded with "
         "--symbols.",
         "Its names are in the image or its PDB. Give their folder with --symbols; `jitstack modules "
         "--need-symbols` lists them, and `jitstack symbols` helps with NGEN images."},
    [CAUSE_NATIVE] =
        {"native_without_symbols", "native code without its symbols",
         "On Linux the recorder takes native names from each module's ELF symbols, and these were stripped. "
         "Install their debug files (`dotnet-symbol` fetches the runtime's) and record again. `jitstack "
         "modules --need-symbols` lists the modules.",
         "Its names are in the module's PDB. Use --symbols or --symbol-server; `jitstack "
         "modules --need-symbols` lists the modules."},
    [CAUSE_AMBIGUOUS] =
        {"ambiguous", "several methods could have had the address",
         "Dynamic methods are freed and others take their addresses, and only JIT events tell when. "
         "Record with `jitstack collect`, or add Microsoft-Windows-DotNETRuntime:0x18:5, with a buffer that "
         "loses no events.",
         "Dynamic methods are freed and others take their addresses, and only JIT events tell when. "
         "Record with the profile from `jitstack wpr-profile`, with buffers that lose no events."},
    [CAUSE_OUTSIDE] =
        {"outside_known_ranges", "outside every known range",
         "Usually dynamic methods that were freed before the rundown, which JIT events "
         "(Microsoft-Windows-DotNETRuntime:0x18:5) name, or the runtime's own code where it calls managed "
         "code.",
         "Usually runtime stubs, code from another JIT compiler, or a wrong step of the stack walk. If whole "
         "modules are missing, record the kernel's image load events."},
};

static const char HEADER_ONLY_ADVICE[] =
    "With DOTNET_EnableEventPipe, the runtime writes its events only at a normal exit, so a kill or a crash "
    "leaves a file like this. Set DOTNET_EventPipeOutputStreaming=1 as well, or record with `jitstack "
    "collect`.";

const char *cause_key(enum cause cause)
{
    return causes[cause].key;
}

const char *cause_text(enum cause cause)
{
    return causes[cause].text;
}

const char *cause_advice(enum cause cause, const struct overview *overview)
{
    return overview->is_etw && causes[cause].etw_advice ? causes[cause].etw_advice
                                                        : causes[cause].eventpipe_advice;
}

static const struct {
    const char *name;
    const char *absence;
} metrics[] = {
    [METRIC_SAMPLES] = {"samples", "the trace has no samples"},
    [METRIC_TIME] = {"time", "the trace has no samples"},
    [METRIC_EVENTS] = {"events", "no event in the trace has a stack"},
    [METRIC_ALLOCATIONS] =
        {"allocations", "the trace has no allocation events (record Microsoft-Windows-DotNETRuntime:0x1:5)"},
    [METRIC_EXCEPTIONS] =
        {"exceptions", "the trace has no exception events (record Microsoft-Windows-DotNETRuntime:0x8000:4)"},
    [METRIC_CONTENTION] =
        {"contention",
         "the trace has no contention events (record Microsoft-Windows-DotNETRuntime:0x4000:4)"},
};

const char *grade_key(enum grade grade)
{
    static const char *const keys[] = {"exact", "inferred", "ambiguous", "unnamed"};
    return keys[grade];
}

const char *metric_name(enum metric metric)
{
    return metrics[metric].name;
}

const char *metric_unit(enum metric metric)
{
    return metric_is_time(metric) ? "nanoseconds" : metric == METRIC_ALLOCATIONS ? "bytes" : "count";
}

double percent(uint64_t part, uint64_t whole)
{
    if (part == 0 || part >= whole)
        return part == 0 ? 0 : 100;
    double share = 100.0 * (double)part / (double)whole;
    return share < 0.1 ? 0.1 : share > 99.9 ? 99.9 : share;
}

void write_wrapped(struct buffer *out, const char *indent, const char *text)
{
    enum {
        WIDTH = 100
    };
    while (*text) {
        size_t size = strcspn(text, " ");
        for (size_t next;
             text[size] && (next = size + 1 + strcspn(text + size + 1, " ")) + strlen(indent) <= WIDTH;)
            size = next;
        buffer_format(out, "%s%.*s\n", indent, (int)size, text);
        text += size + (text[size] != 0);
    }
}

static void write_health(struct buffer *out, const struct overview *overview,
                         const struct frame_counts *frames)
{
    buffer_text(out, overview->is_complete ? "Health:   complete" : "Health:   incomplete");
    if (overview->is_damaged)
        buffer_text(out, "; cut off or damaged, and read as far as it goes");
    if (overview->events_lost)
        buffer_format(out, "; %s event%s lost", grouped(overview->events_lost).text,
                      plural(overview->events_lost));
    if (overview->buffers_lost)
        buffer_format(out, "; %s buffer%s lost", grouped(overview->buffers_lost).text,
                      plural(overview->buffers_lost));
    if (overview->has_cut_rundown)
        buffer_text(out, "; rundown cut short");
    else if (frames->by_cause[CAUSE_NO_RUNDOWN] > 0)
        buffer_text(out, "; some code has no rundown");
    if (overview->ending == RUN_DIED)
        buffer_text(out, "; the process was killed or crashed, and took its last 0.1 s of events with it");
    else if (overview->ending == RUN_RECORDER_FAILED)
        buffer_text(out, "; the recorder failed and stopped early");
    else if (overview->lacks_last_events)
        buffer_text(out, "; the recorder stopped without the last events");
    buffer_text(out, "\n");
    if (overview->is_header_only)
        write_wrapped(out, "          ", HEADER_ONLY_ADVICE);
    if (overview->ending == RUN_EXITED || (overview->ending == RUN_DIED && overview->exit_code >= 0)) {
        buffer_text(out, overview->ending == RUN_DIED ? "Ended:    the process died"
                                                      : "Ended:    the process exited");
        if (overview->exit_code >= 0)
            buffer_format(out, " with status %" PRId32, overview->exit_code);
        buffer_text(out, "\n");
    }
}

static void write_waits(struct buffer *out, const struct profile *profile)
{
    buffer_format(out, "Shows:    time waited for locks, in %s wait%s", grouped(profile->count).text,
                  plural(profile->count));
    if (profile->unfinished_waits > 0)
        buffer_format(out, "; %s more left out, with no end in the trace",
                      grouped(profile->unfinished_waits).text);
    buffer_text(out, "\n");
}

static void write_measure(struct buffer *out, struct subject subject)
{
    uint64_t count = subject.profile->count;
    if (subject.profile->metric == METRIC_EVENTS)
        buffer_format(out, "Shows:    %s %sevent%s with a stack\n", grouped(count).text,
                      subject.profile->is_of_chosen_events ? "chosen " : "", plural(count));
    else if (subject.profile->metric == METRIC_ALLOCATIONS)
        buffer_format(out, "Shows:    %s bytes allocated, estimated from %s event%s\n",
                      grouped(subject.profile->weight).text, grouped(count).text, plural(count));
    else if (subject.profile->metric == METRIC_EXCEPTIONS)
        buffer_format(out, "Shows:    %s exception%s thrown\n", grouped(count).text, plural(count));
    else if (subject.profile->metric == METRIC_CONTENTION)
        write_waits(out, subject.profile);
    else if (subject.overview->sampling == SAMPLING_CPU_TIME)
        buffer_format(out, "Shows:    CPU time, in %s sample%s of running threads\n", grouped(count).text,
                      plural(count));
    else if (subject.overview->sampling == SAMPLING_THREAD_TIME)
        buffer_format(out, "Shows:    thread time, in %s sample%s of running and blocked threads alike\n",
                      grouped(count).text, plural(count));
    else
        buffer_text(out, "Shows:    no samples\n");
}

void write_verdict(struct buffer *out, struct subject subject, const struct frame_counts *frames)
{
    const struct overview *overview = subject.overview;
    buffer_text(out, "Trace:    ");
    escape_text(out, ESCAPE_TERMINAL, overview->files.items[0].name);
    if (overview->files.count > 1)
        buffer_format(out, " and %zu more file%s", overview->files.count - 1,
                      plural(overview->files.count - 1));
    buffer_format(out, ", %.2f s, %s event%s\n", overview->seconds, grouped(overview->events).text,
                  plural(overview->events));
    write_health(out, overview, frames);
    write_measure(out, subject);
    if (frames->total == 0)
        return;
    buffer_format(out, "Frames:   %.1f%% of %s named",
                  percent(frames->exact + frames->inferred, frames->total), grouped(frames->total).text);
    if (frames->inferred)
        buffer_format(out, " (%.1f%% inferred)", percent(frames->inferred, frames->total));
    if (frames->module_only)
        buffer_format(out, ", %.1f%% with only a module", percent(frames->module_only, frames->total));
    if (frames->unknown)
        buffer_format(out, ", %.1f%% unknown", percent(frames->unknown, frames->total));
    buffer_text(out, "\n");
}

void write_frame_counts_json(struct json *json, const struct frame_counts *frames)
{
    json_open(json, "frames", '{');
    json_unsigned(json, "total", frames->total);
    json_unsigned(json, "named", frames->exact + frames->inferred);
    json_unsigned(json, "module_only", frames->module_only);
    json_unsigned(json, "unknown", frames->unknown);
    json_close(json, '}');
    json_open(json, "grades", '{');
    json_unsigned(json, "exact", frames->exact);
    json_unsigned(json, "inferred", frames->inferred);
    json_unsigned(json, "ambiguous", frames->by_cause[CAUSE_AMBIGUOUS]);
    json_unsigned(json, "unnamed", frames->module_only + frames->unknown - frames->by_cause[CAUSE_AMBIGUOUS]);
    json_close(json, '}');
}

void write_verdict_json(struct json *json, struct subject subject, const struct frame_counts *frames)
{
    static const char *const samplings[] = {
        [SAMPLING_CPU_TIME] = "cpu_time", [SAMPLING_THREAD_TIME] = "thread_time"};
    const struct overview *overview = subject.overview;
    json_string(json, "format", overview->is_etw ? "etl" : overview->files.items[0].format);
    json_boolean(json, "complete", overview->is_complete);
    static const char *const endings[] = {[RUN_STOPPED] = "stopped",
                                          [RUN_EXITED] = "exited",
                                          [RUN_DIED] = "died",
                                          [RUN_RECORDER_FAILED] = "recorder_failed"};
    json_string(json, "ending", endings[overview->ending]);
    json_string(json, "advice", overview->is_header_only ? HEADER_ONLY_ADVICE : NULL);
    json_unsigned(json, "events", overview->events);
    json_unsigned(json, "events_lost", overview->events_lost);
    json_unsigned(json, "buffers_lost", overview->buffers_lost);
    json_decimal(json, "seconds", overview->seconds, 6);
    json_string(json, "sampling", samplings[overview->sampling]);
    json_string(json, "metric", metric_name(subject.profile->metric));
    json_unsigned(json, "samples", subject.profile->count);
    if (subject.profile->metric == METRIC_CONTENTION)
        json_unsigned(json, "unfinished_waits", subject.profile->unfinished_waits);
    json_open(json, "metrics", '[');
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (subject.profile->metrics_in_trace >> i & 1)
            json_string(json, NULL, metrics[i].name);
    json_close(json, ']');
    write_frame_counts_json(json, frames);
    json_open(json, "warnings", '[');
    for (size_t i = 0; i < overview->warnings.count; i++)
        json_string(json, NULL, overview->warnings.items[i]);
    json_close(json, ']');
}

static const char *cause_of_emptiness(const struct profile *profile)
{
    if (profile->count > 0)
        return "the selected events add up to 0";
    if (profile->unfinished_waits > 0)
        return "no selected wait for a lock has its end in the trace";
    if (profile->filtered_out > 0)
        return "the filters match nothing (`jitstack info` lists the trace's processes and its length)";
    if (profile->is_of_chosen_events)
        return "no event of that kind has a stack (`jitstack info` lists the kinds that do)";
    if (profile->metrics_in_trace >> profile->metric & 1)
        return "the trace's events for this metric are incomplete";
    if (profile->idle_samples > 0 && metric_is_of_samples(profile->metric))
        return "the trace has no samples but those of idle processors";
    return metrics[profile->metric].absence;
}

struct reason why_empty(struct subject subject)
{
    unsigned present = subject.profile->metrics_in_trace;
    struct reason reason;
    int size = snprintf(reason.text, sizeof reason.text, "%s; %s", cause_of_emptiness(subject.profile),
                        present ? "for --metric, the trace has" : "no other metric has anything either");
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (present >> i & 1)
            size += snprintf(reason.text + size, sizeof reason.text - (size_t)size, " %s%s", metrics[i].name,
                             present >> i > 1 ? "," : "");
    return reason;
}

void write_process_label(struct buffer *out, enum escape_style style, const struct timeline *timeline,
                         uint32_t process)
{
    const struct process *found = timeline_process(timeline, process);
    buffer_text(out, "Process ");
    escape_text(out, style, found->name == NO_ID ? "?" : timeline_string(timeline, found->name));
    buffer_format(out, " (%" PRId64 ")", found->pid == NO_ID ? -1 : (int64_t)found->pid);
}

void write_thread_label(struct buffer *out, uint64_t tid)
{
    if (tid == UINT64_MAX)
        buffer_text(out, "Thread (-1)");
    else
        buffer_format(out, "Thread (%" PRIu64 ")", tid);
}
