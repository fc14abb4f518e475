#include "trace/filters.h"

#include "base/escape.h"
#include "base/text.h"
#include "trace/opening.h"

#include <math.h>

static bool has_process(const struct timeline *timeline, const char *wanted)
{
    /* Any id may turn up on a stack, even one that no record describes. */
    if (*wanted && wanted[strspn(wanted, "0123456789")] == 0)
        return true;
    struct filter alone = {.processes = &wanted, .process_count = 1};
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++)
        if (filter_takes_process(&alone, timeline, i))
            return true;
    return false;
}

static bool has_thread_name(const struct timeline *timeline, const char *wanted)
{
    for (size_t i = 0; *wanted && i < timeline->threads.names.count; i++)
        if (text_equal_folded(bytes_of(wanted),
                              timeline_string(timeline, timeline->threads.names.items[i].name)))
            return true;
    return false;
}

bool trace_make_filter(const struct trace *trace, const struct filter_choice *choice, struct filter *filter,
                       struct error *error)
{
    if (isnan(choice->from_seconds) || isnan(choice->to_seconds) || choice->from_seconds < 0 ||
        (choice->to_seconds != 0 && choice->to_seconds <= choice->from_seconds))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the time range must start at 0 or later, and end after its start");
    if (!(choice->last_seconds >= 0) || (choice->last_seconds > 0 && choice->from_seconds > 0))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "last_seconds must be 0 or more, and cannot go with from_seconds");
    for (size_t i = 0; i < choice->thread_name_count; i++)
        if (!has_thread_name(&trace->timeline, choice->thread_names[i]))
            return error_set(error, ERROR_NOTHING_SELECTED,
                             "the trace has no thread named \"%s\"; `jitstack threads` lists its threads",
                             printable(choice->thread_names[i]).text);
    for (size_t i = 0; i < choice->process_count; i++)
        if (!has_process(&trace->timeline, choice->processes[i]))
            return error_set(error, ERROR_NOTHING_SELECTED,
                             "the trace has no process named \"%s\"; `jitstack info` lists its processes",
                             printable(choice->processes[i]).text);
    const struct trace_clock *clock = &trace->recording.clock;
    *filter = (struct filter){
        choice->processes, choice->process_count, choice->threads,          choice->thread_count,
        ALL_TIME,          choice->thread_names,  choice->thread_name_count};
    double end =
        choice->to_seconds > 0 ? fmin(choice->to_seconds, trace->overview.seconds) : trace->overview.seconds;
    double from = choice->last_seconds > 0 ? end - choice->last_seconds : choice->from_seconds;
    if (from > 0)
        filter->span.from = clock_ticks_at(clock, from);
    if (choice->to_seconds > 0)
        filter->span.until = clock_ticks_at(clock, choice->to_seconds);
    return true;
}

bool trace_need_timeline_for(struct trace *trace, const struct filter_choice *choice, struct error *error)
{
    bool needs_timeline =
        trace->recording.has_read_live || choice->last_seconds > 0 || choice->thread_name_count > 0;
    /* Another id than the stream's own can be the one that its process has outside its container. */
    uint32_t pid = trace->recording.files.items[0].header.pid;
    for (size_t i = 0; i < choice->process_count; i++)
        needs_timeline |= choice->processes[i][strspn(choice->processes[i], "0123456789")] != 0 ||
                          (pid != NO_PID && strtoul(choice->processes[i], NULL, 10) != pid);
    return !needs_timeline || trace_need_timeline(trace, error);
}

bool trace_warn_of_unmatched_selectors(struct trace *trace, const struct selector_list *list)
{
    const struct selector *selectors = list->selectors.items;
    bool has_any_matched = false;
    for (size_t i = 0; i < list->selectors.count; i++)
        has_any_matched |= selectors[i].has_matched;
    for (size_t i = 0; has_any_matched && i < list->selectors.count; i++)
        if (!selectors[i].has_matched &&
            !trace_warn(trace, "\"%s\" matches no event; `jitstack events` lists them with their names",
                        printable(selectors[i].text).text))
            return false;
    return true;
}
