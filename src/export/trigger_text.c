#include "export/trigger_text.h"

#include "export/labels.h"

static double seconds_of(const struct overview *overview, int64_t ticks)
{
    double seconds = ((double)ticks - (double)overview->start_ticks) / (double)overview->ticks_per_second;
    return seconds > 0 ? seconds : 0;
}

/* The process in which it happened, if the trace has several; otherwise NO_ID. */
static uint32_t origin_of(const struct timeline *timeline)
{
    uint32_t origin = NO_ID;
    size_t recorded = 0;
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++) {
        const struct process *process = timeline_process(timeline, i);
        recorded += process->is_recorded;
        origin = process->is_recorded && process->pid == timeline->trigger.pid ? i : origin;
    }
    return recorded > 1 && !trigger_is_request(timeline->trigger.kind) ? origin : NO_ID;
}

/* Outputs must tell nothing of a process that a filter left out. */
static bool has_trigger(const struct profile *profile)
{
    const struct timeline *timeline = profile->stacks->timeline;
    return timeline->trigger.kind != TRIGGER_NONE &&
           (!profile->takes_process || origin_of(timeline) == NO_ID ||
            profile->takes_process[origin_of(timeline)]);
}

void write_trigger_line(struct buffer *out, struct subject subject)
{
    const struct timeline *timeline = subject.profile->stacks->timeline;
    const struct trigger *trigger = &timeline->trigger;
    if (!has_trigger(subject.profile))
        return;
    buffer_text(out, "Saved:    because ");
    write_trigger_phrase(out, trigger);
    if (origin_of(timeline) != NO_ID) {
        buffer_text(out, ", in ");
        write_process_label(out, ESCAPE_TERMINAL, timeline, origin_of(timeline));
    }
    double until = seconds_of(subject.overview, trigger->time.until);
    if (trigger->time.until < subject.overview->start_ticks)
        buffer_text(out, ", before the trace starts\n");
    else if (trigger->duration_ns == 0)
        buffer_format(out, ", at %.3f s\n", until);
    else if (trigger->time.from < subject.overview->start_ticks)
        buffer_format(out, ", until %.3f s\n", until);
    else
        buffer_format(out, ", from %.3f to %.3f s\n", seconds_of(subject.overview, trigger->time.from),
                      until);
}

void write_trigger_json(struct json *json, struct subject subject)
{
    const struct trigger *trigger = &subject.profile->stacks->timeline->trigger;
    if (!has_trigger(subject.profile)) {
        json_string(json, "trigger", NULL);
        return;
    }
    json_open(json, "trigger", '{');
    json_string(json, "kind", trigger_key(trigger->kind));
    if (trigger_is_request(trigger->kind))
        json_string(json, "pid", NULL);
    else
        json_unsigned(json, "pid", trigger->pid);
    json_decimal(json, "from", seconds_of(subject.overview, trigger->time.from), 6);
    json_decimal(json, "to", seconds_of(subject.overview, trigger->time.until), 6);
    json_unsigned(json, "duration_ns", trigger->duration_ns);
    if (trigger->kind == TRIGGER_CPU)
        json_unsigned(json, "cpu_percent", trigger->cpu_percent);
    else
        json_string(json, "cpu_percent", NULL);
    json_string(json, "exception_type", trigger->kind == TRIGGER_EXCEPTION ? trigger->exception_type : NULL);
    json_close(json, '}');
}
