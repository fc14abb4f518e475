#include "export/exit_text.h"

#include "base/escape.h"
#include "export/labels.h"

#include <string.h>

enum {
    MAX_SHOWN_DEATHS = 3,
    MAX_SHOWN_STACK_LINES = 8,
    ABORT_SIGNAL = 6,
};

static const char *text_of(const struct timeline *timeline, uint32_t id)
{
    return id == NO_ID ? NULL : timeline_string(timeline, id);
}

static struct exit_cause cause_of(const struct timeline *timeline, const struct process *process)
{
    const struct noted_exit *exit = &process->noted_exit;
    return (struct exit_cause){.reason = exit->reason,
                               .status = exit->status,
                               .signal = exit->signal,
                               .exception_type = text_of(timeline, exit->exception_type),
                               .message = text_of(timeline, exit->message),
                               .stack = text_of(timeline, exit->stack)};
}

bool has_noted_death(const struct process *process)
{
    const struct noted_exit *exit = &process->noted_exit;
    return exit->is_noted && (exit->reason != REASON_UNKNOWN || exit->signal != 0);
}

void write_death_words(struct buffer *out, const struct timeline *timeline, const struct process *process)
{
    struct exit_cause cause = cause_of(timeline, process);
    buffer_text(out, process->ending == RUN_EXITED ? " exited" : " died");
    write_exit_phrase(out, &cause, process->ending != RUN_EXITED);
}

static void write_stack(struct buffer *out, const char *stack)
{
    struct buffer line = {0};
    size_t count = 0;
    for (const char *at = stack; *at; count++) {
        size_t size = strcspn(at, "\n");
        if (count < MAX_SHOWN_STACK_LINES) {
            line.size = 0;
            buffer_append(&line, at, size);
            buffer_text(out, count == 0 ? "Stack:    " : "          ");
            escape_text(out, ESCAPE_TERMINAL, buffer_string(&line));
            buffer_text(out, "\n");
        }
        at += size + (at[size] != 0);
    }
    if (count > MAX_SHOWN_STACK_LINES)
        buffer_format(out, "          and %zu more line%s (--json has all)\n", count - MAX_SHOWN_STACK_LINES,
                      plural(count - MAX_SHOWN_STACK_LINES));
    out->failed |= line.failed;
    buffer_deinit(&line);
}

static void write_death(struct buffer *out, const struct timeline *timeline, uint32_t index, bool is_alone)
{
    const struct process *process = timeline_process(timeline, index);
    struct exit_cause cause = cause_of(timeline, process);
    buffer_text(out, is_alone ? "Ended:    the process" : "Ended:    ");
    if (!is_alone)
        write_process_label(out, ESCAPE_TERMINAL, timeline, index);
    write_death_words(out, timeline, process);
    if (cause.status != -1 && !cause.message) { /* with one, the line is long enough */
        buffer_text(out, ", with ");
        write_exit_status(out, cause.status);
    }
    if (cause.reason == REASON_UNKNOWN && cause.signal == ABORT_SIGNAL)
        buffer_text(out, "; its standard error may say why");
    buffer_text(out, "\n");
    write_stack(out, cause.stack ? cause.stack : "");
}

/* Outputs are passed on, and must tell nothing of a process that a filter left out. */
static bool is_selected(const struct profile *profile, uint32_t process)
{
    if (profile->takes_process || !profile->is_filtered)
        return !profile->takes_process || profile->takes_process[process];
    for (const struct profile_row *row = profile->rows.items; row < vector_end(&profile->rows); row++)
        if (profile->stacks->threads.items[row->thread].process == process)
            return true;
    return false;
}

bool write_exit_lines(struct buffer *out, const struct profile *profile)
{
    const struct timeline *timeline = profile->stacks->timeline;
    size_t recorded = 0;
    size_t deaths = 0;
    bool has_death = false;
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++)
        recorded += timeline_process(timeline, i)->is_recorded;
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++) {
        if (!has_noted_death(timeline_process(timeline, i)))
            continue;
        has_death = true;
        if ((recorded == 1 || is_selected(profile, i)) && ++deaths <= MAX_SHOWN_DEATHS)
            write_death(out, timeline, i, recorded == 1);
    }
    if (deaths > MAX_SHOWN_DEATHS)
        buffer_format(out, "Ended:    and %zu more (`jitstack timeline` lists them)\n",
                      deaths - MAX_SHOWN_DEATHS);
    return has_death;
}

void write_death_json(struct json *json, const struct timeline *timeline, const struct process *process)
{
    if (!process || !has_noted_death(process)) {
        json_string(json, "death", NULL);
        return;
    }
    struct exit_cause cause = cause_of(timeline, process);
    json_open(json, "death", '{');
    json_string(json, "cause", exit_cause_key(&cause));
    if (cause.signal != 0)
        json_unsigned(json, "signal", cause.signal);
    else
        json_string(json, "signal", NULL);
    json_string(json, "exception_type", cause.exception_type);
    json_string(json, "message", cause.message);
    json_string(json, "stack", cause.stack);
    json_close(json, '}');
}

void write_first_death_json(struct json *json, const struct profile *profile)
{
    const struct timeline *timeline = profile->stacks->timeline;
    const struct process *first = NULL;
    for (uint32_t i = 0; !first && i < timeline->processes.processes.count; i++)
        first = has_noted_death(timeline_process(timeline, i)) && is_selected(profile, i)
                    ? timeline_process(timeline, i)
                    : NULL;
    write_death_json(json, timeline, first);
}
