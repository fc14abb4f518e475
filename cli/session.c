#include "session.h"

#include "host.h"
#include "progress.h"
#include "times.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_TIMEOUT_SECONDS = 24 * 60 * 60,
    USUAL_COLUMNS = 120,
};

const struct option_spec input_options[] = {
    {"perf-map", 0, "FILE", "also take names from a perf map or a jitdump (repeatable)"},
    {"strict", 0, NULL, "exit with 3 if the trace is damaged or lost events"},
    {0},
};

const struct option_spec symbol_options[] = {
    {"symbols", 0, "DIR", "look for DLLs, PDBs and ELF files in this folder or symbol store (repeatable)"},
    {"symbol-server", 0, "URL", "download missing DLLs and symbols from this server (repeatable)"},
    {"use-symbol-servers", 0, NULL, "download from the servers in _NT_SYMBOL_PATH and DEBUGINFOD_URLS"},
    {"symbol-cache", 0, "DIR", "keep downloaded symbols in this folder instead of your cache folder"},
    {"symbol-timeout", 0, "TIME", "give up on a server that is silent for this long (default 30s)"},
    {"no-symbols", 0, NULL, "use only the names that the trace itself holds"},
    {0},
};

const struct option_spec filter_options[] = {
    {"process", 0, "NAME|PID", "only this process (repeatable)"},
    {"thread", 0, "NAME|TID", "only this thread (repeatable)"},
    {"from", 0, "TIME", "only from this time on, counted from the trace's start: 1.5, 250ms, 1m30s"},
    {"to", 0, "TIME", "only before this time, counted from the trace's start"},
    {"last", 0, "DURATION", "only this much time before the end of the trace, or before --to"},
    {0},
};

const struct option_spec stack_options[] = {
    {"focus", 0, "TEXT", "keep only the stacks that have this text in a frame's name (repeatable)"},
    {"exclude", 0, "TEXT", "drop the stacks that have this text in a frame's name (repeatable)"},
    {"my-code", 0, NULL, "charge the framework and the OS to the nearest caller in your code"},
    {"request", 0, "TEXT", "only web requests that have this text in their method and path (repeatable)"},
    {"async", 0, NULL, "show code under its async callers (default in reports and the page)"},
    {"no-async", 0, NULL, "show stacks as they were on their threads, without async callers"},
    {0},
};

const struct option_spec metric_options[] = {
    {"metric", 0, "METRIC",
     "what to add up: cpu, ready, blocked, wall, samples, time, allocations, "
     "exceptions, contention, awaits or events"},
    {"event", 0, "KIND", "count the stacks of one kind of event, such as clr:GC/Start (repeatable)"},
    {0},
};

const struct option_spec detail_options[] = {
    {"by-version", 0, NULL, "split methods by compiled version, such as tier 0 and tier 1"},
    {"il", 0, NULL, "split methods by IL offset"},
    {"lines", 0, NULL, "split methods by source line"},
    {"il-map", 0, "FILE", "read from this file how a profiler rewrote methods' IL (repeatable)"},
    {0},
};

static bool read_metric(const struct arguments *arguments, jst_metric *metric)
{
    const char *name = option_value(arguments, "metric");
    if (option_value(arguments, "event")) {
        *metric = JST_METRIC_EVENTS;
        if (name && strcmp(name, "events") != 0) {
            usage_error(arguments, "--event counts events, so it cannot go with --metric %s", name);
            return false;
        }
    }
    char choices[256] = "";
    for (jst_metric known = 0; name && jst_metric_get_name(known); known++) {
        if (strcmp(name, jst_metric_get_name(known)) == 0) {
            *metric = known;
            return true;
        }
        size_t size = strlen(choices);
        snprintf(choices + size, sizeof choices - size, "%s%s",
                 size == 0                        ? ""
                 : jst_metric_get_name(known + 1) ? ", "
                                                  : " or ",
                 jst_metric_get_name(known));
    }
    if (name)
        usage_error(arguments, "unknown metric \"%s\"; choose %s", name, choices);
    return !name;
}

/* Digits are an id, and anything else is a name. */
static bool read_threads(const struct arguments *arguments, jst_filter *filter)
{
    size_t count;
    const char **texts = option_values(arguments, "thread", &count);
    uint64_t *ids = allocate(count, sizeof *ids);
    filter->threads = ids;
    filter->thread_names = texts;
    for (size_t i = 0; i < count; i++) {
        if (texts[i][strspn(texts[i], "0123456789")] != 0)
            texts[filter->thread_name_count++] = texts[i];
        else if (!parse_count(arguments, "thread", texts[i], &ids[filter->thread_count++]))
            return false;
    }
    return true;
}

bool read_filter(const struct arguments *arguments, jst_filter *filter)
{
    filter->size = sizeof *filter;
    filter->processes = option_values(arguments, "process", &filter->process_count);
    bool ok = read_threads(arguments, filter);
    const char *from = option_value(arguments, "from");
    const char *to = option_value(arguments, "to");
    ok = ok && (!from || parse_seconds(arguments, "from", from, &filter->from_seconds)) &&
         (!to || parse_seconds(arguments, "to", to, &filter->to_seconds));
    const char *last = option_value(arguments, "last");
    ok = ok && (!last || parse_duration(arguments, "last", last, &filter->last_seconds));
    if (ok && last && from) {
        usage_error(arguments, "--last cannot go with --from");
        return false;
    }
    if (ok && to && filter->to_seconds <= filter->from_seconds) {
        usage_error(arguments, "--to must be later than %s", from ? "--from" : "0");
        return false;
    }
    return ok;
}

static bool read_symbol_options(const struct arguments *arguments, jst_open_options *options)
{
    const char **paths = option_values(arguments, "symbols", &options->symbol_path_count);
    size_t server_count;
    const char **servers = option_values(arguments, "symbol-server", &server_count);
    bool ok = true;
    for (size_t i = 0; ok && i < server_count; i++) {
        paths[options->symbol_path_count++] = servers[i];
        if (!(ok = strncmp(servers[i], "http://", 7) == 0 || strncmp(servers[i], "https://", 8) == 0))
            usage_error(arguments, "--symbol-server needs an http or https URL, not \"%s\"", servers[i]);
    }
    free((void *)servers);
    const char *timeout = option_value(arguments, "symbol-timeout");
    double seconds = 0;
    ok = ok && (!timeout || strcmp(timeout, "0") == 0 ||
                parse_duration(arguments, "symbol-timeout", timeout, &seconds));
    options->symbol_paths = paths;
    options->symbol_timeout_seconds =
        seconds < LONGEST_TIMEOUT_SECONDS ? (uint32_t)ceil(seconds) : LONGEST_TIMEOUT_SECONDS;
    options->symbol_cache = option_value(arguments, "symbol-cache");
    options->use_symbol_servers = option_value(arguments, "use-symbol-servers");
    options->no_symbols = option_value(arguments, "no-symbols");
    return ok;
}

void free_filter(jst_filter *filter)
{
    free((void *)filter->processes);
    free((void *)filter->threads);
    free((void *)filter->thread_names);
}

size_t output_columns(void)
{
    const char *text = getenv("COLUMNS");
    char *end = NULL;
    long given = text ? strtol(text, &end, 10) : 0;
    if (given > 0 && *end == 0)
        return (size_t)given;
    size_t columns = host_terminal_columns(stdout);
    return columns ? columns : USUAL_COLUMNS;
}

static void print_warnings(struct session *session)
{
    for (const char *text;
         session->trace && (text = jst_trace_get_warning(session->trace, session->warnings_printed));
         session->warnings_printed++)
        print_warning("%s", text);
}

enum exit_status session_open(struct session *session, const struct arguments *arguments)
{
    *session = (struct session){.arguments = arguments};
    if (arguments->operand_count == 0)
        return usage_error(arguments, "no trace is given");
    if (!read_metric(arguments, &session->metric) || !read_filter(arguments, &session->filter))
        return EXIT_USAGE;
    host_expect_trace();
    jst_open_options options = {.size = sizeof options,
                                .siblings = option_value(arguments, "all"),
                                .live = arguments->command->follows_streams,
                                .progress = progress_show,
                                .force = option_value(arguments, "force")};
    options.perf_maps = option_values(arguments, "perf-map", &options.perf_map_count);
    enum exit_status status = read_symbol_options(arguments, &options)
                                  ? status_of(jst_trace_open(arguments->operands, arguments->operand_count,
                                                             &options, &session->trace))
                                  : EXIT_USAGE;
    free((void *)options.symbol_paths);
    free((void *)options.perf_maps);
    print_warnings(session);
    /* Ctrl+C reaches the whole pipeline. The first one is for the recorder, whose last events are still to
     * come. */
    if (session->trace && jst_trace_is_live(session->trace))
        host_ignore_one_interruption();
    return status;
}

bool is_metric_given(const struct arguments *arguments)
{
    return option_value(arguments, "metric") || option_value(arguments, "event");
}

enum exit_status session_open_profile(struct session *session, const struct arguments *arguments,
                                      bool keep_order)
{
    return session_open_profile_with(session, arguments, (jst_profile_options){.keep_order = keep_order});
}

void session_fill_options(const struct session *session, jst_profile_options *options)
{
    const struct arguments *arguments = session->arguments;
    options->size = sizeof *options;
    options->filter = &session->filter;
    options->metric = is_metric_given(arguments) ? session->metric : options->metric;
    options->fall_back &= !is_metric_given(arguments);
    options->list_kinds = arguments->command->lists_event_kinds;
    options->by_version = option_value(arguments, "by-version");
    options->il_offsets = option_value(arguments, "il") || arguments->command->needs_lines;
    options->lines |= option_value(arguments, "lines") || arguments->command->needs_lines;
    options->async =
        (options->async || option_value(arguments, "async")) && !option_value(arguments, "no-async");
    options->my_code = option_value(arguments, "my-code");
    options->focus = option_values(arguments, "focus", &options->focus_count);
    options->exclude = option_values(arguments, "exclude", &options->exclude_count);
    options->requests = option_values(arguments, "request", &options->request_count);
    options->il_maps = option_values(arguments, "il-map", &options->il_map_count);
    options->selectors = option_values(arguments, "event", &options->selector_count);
}

void free_profile_options(jst_profile_options *options)
{
    free((void *)options->focus);
    free((void *)options->exclude);
    free((void *)options->requests);
    free((void *)options->selectors);
    free((void *)options->il_maps);
}

enum exit_status session_make_profile(struct session *session, jst_profile_options options)
{
    session_fill_options(session, &options);
    jst_profile_destroy(session->profile);
    enum exit_status status = status_of(jst_profile_create(session->trace, &options, &session->profile));
    free_profile_options(&options);
    print_warnings(session);
    return status;
}

enum exit_status session_open_profile_with(struct session *session, const struct arguments *arguments,
                                           jst_profile_options options)
{
    enum exit_status status = session_open(session, arguments);
    return status == EXIT_DONE ? session_make_profile(session, options) : status;
}

enum exit_status session_close(struct session *session, enum exit_status status)
{
    print_warnings(session);
    if (status == EXIT_DONE && option_value(session->arguments, "strict") && session->trace &&
        !jst_trace_is_complete(session->trace))
        status = EXIT_DAMAGED;
    jst_profile_destroy(session->profile);
    jst_trace_close(session->trace);
    free_filter(&session->filter);
    return status;
}
