#include "session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    {"provider", 0, "NAME|GUID",
     "only this provider's events; short names are clr, rundown, kernel (repeatable)"},
    {"event", 0, "PROVIDER[:ID|NAME]", "only these events, such as clr:GC/Start (repeatable)"},
    {"stacks", 0, NULL, "show each event's stack"},
    {"number", 'n', "N", "stop after N events (default 0, which shows all)"},
    {"json", 0, NULL, "write JSON Lines"},
    {"output", 'o', "OUT", "the file to write (default: standard output)"},
    FORCE_OPTION,
    {0},
};

static const char **read_selectors(const struct arguments *arguments, size_t *count)
{
    const char **selectors = allocate(arguments->option_count, sizeof *selectors);
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *option = &arguments->options[i];
        if (strcmp(option->spec->name, "provider") == 0 || strcmp(option->spec->name, "event") == 0)
            selectors[(*count)++] = option->value;
    }
    return selectors;
}

static void warn_of_no_events(const jst_events_options *events)
{
    const jst_filter *filter = events->filter;
    bool is_filtered = events->selector_count > 0 || filter->process_count > 0 || filter->thread_count > 0 ||
                       filter->thread_name_count > 0 || filter->last_seconds > 0 ||
                       filter->from_seconds > 0 || filter->to_seconds > 0;
    print_warning("%s", is_filtered
                            ? "no event matches the filters; without them, all are listed with their names"
                            : "the trace holds no events");
}

static enum exit_status run(struct arguments *arguments)
{
    struct session session;
    jst_events_options events = {
        .size = sizeof events,
        .filter = &session.filter,
        .stacks = option_value(arguments, "stacks"),
        .json = option_value(arguments, "json"),
    };
    const char *number = option_value(arguments, "number");
    if (number && !parse_count(arguments, "number", number, &events.limit))
        return EXIT_USAGE;
    const char *path = option_value(arguments, "output");
    events.selectors = read_selectors(arguments, &events.selector_count);

    uint64_t count = 0;
    enum exit_status status = session_open(&session, arguments);
    if (status == EXIT_DONE)
        status = status_of(jst_trace_write_events(session.trace, &events, path ? path : "-", &count));
    if (status == EXIT_DONE && count == 0)
        warn_of_no_events(&events);
    free((void *)events.selectors);
    return session_close(&session, status);
}

const struct command events_command = {
    .name = "events",
    .summary = "Lists a trace's events with their fields, as text or JSON Lines.",
    .usage = "TRACE... [options]",
    .example = "app.nettrace --event clr:Exception/Start --stacks",
    .groups = {options, filter_options, symbol_options, input_options},
    .follows_streams = true,
    .run = run,
};
