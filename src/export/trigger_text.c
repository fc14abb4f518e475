#include "export/trigger_text.h"

static double seconds_of(const struct overview *overview, int64_t ticks)
{
    double seconds = ((double)ticks - (double)overview->start_ticks) / (double)overview->ticks_per_second;
    return seconds > 0 ? seconds : 0;
}

void write_trigger_line(struct buffer *out, struct subject subject)
{
    const struct trigger *trigger = &subject.profile->stacks->timeline->trigger;
    if (trigger->kind == TRIGGER_NONE)
        return;
    buffer_text(out, "Saved:    because ");
    write_trigger_phrase(out, trigger);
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
    if (trigger->kind == TRIGGER_NONE) {
        json_string(json, "trigger", NULL);
        return;
    }
    json_open(json, "trigger", '{');
    json_string(json, "kind", trigger_key(trigger->kind));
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
