#include "collect_console.h"
#include "page.h"
#include "sizes.h"
#include "times.h"
#include "triggers.h"
#include "trimming.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    {"process-id", 'p', "PID", "record the process with this id"},
    {"name", 'n', "NAME", "record the process with this name, as `jitstack ps` shows it"},
    {"children", 0, NULL, "also record every .NET process under the target, or for ETW under --process"},
    {"diagnostic-port", 0, "PATH[,connect]",
     "wait for a runtime on this socket or pipe, or connect to one there"},
    {"dport", 0, "PATH", NULL},
    {"output", 'o', "OUT", "the file to write, or - for standard output (default NAME_DATE_TIME.nettrace)"},
    FORCE_OPTION,
    {"format", 0, "FORMAT", "also write the recording in a format of `jitstack convert`, such as speedscope"},
    {"open", 0, NULL, "afterwards, show the recording's findings and flame graphs in the web browser"},
    {"duration", 0, "TIME", "stop after this time, such as 30s, 1m30s, 2h or [dd:]hh:mm:ss"},
    {"keep-last", 0, "TIME", "keep only the events of this last stretch of time, called the window"},
    {"max-size", 0, "SIZE", "drop the oldest events to keep the file under this size, such as 50MB or 2GB"},
    {"profile", 0, "NAME,...", "what to record, such as cpu (the default); see `jitstack list-profiles`"},
    {"providers", 0, "LIST", "record these providers: NAME[:KEYWORDS[:LEVEL[:KEY=VALUE;...]]],..."},
    {"clrevents", 0, "NAME+...",
     "also record the runtime's events with these keywords, such as gc+contention"},
    {"clreventlevel", 0, "LEVEL", "the level of the events of --clrevents (default informational)"},
    {"sampling", 0, "on|off", "turn the sampling of stacks on or off, whatever the profile says"},
    {"sampler", 0, "auto|kernel|runtime",
     "sample through the Linux kernel or .NET (default: kernel if allowed)"},
    {"rate", 0, "HZ", "how often the kernel samples in a second of CPU time (default 1000)"},
    {"rundown", 0, "WHEN", "when the runtime lists its methods: start, end, both (or true), none (or false)"},
    {"buffersize", 0, "MB", "the size of the runtime's buffer for events (default 256)"},
    {"show-child-io", 0, "[true|false]", "show the command's output, and give it this terminal's input"},
    {"kill-after", 0, "TIME", "kill the command if it takes longer than this to shut down (default 2m)"},
    {"resume-runtime", 0, "[true|false]", "resume a runtime that waits at start-up (default true)"},
    {"stopping-event-provider-name", 0, "NAME", "stop at this provider's first event"},
    {"stopping-event-event-name", 0, "NAME", "stop only at that provider's event of this name"},
    {"stopping-event-payload-filter", 0, "FIELD:VALUE,...", "stop only if that event has these values"},
    {0},
};

static const struct option_spec etw_options[] = {
    {"etw-session", 0, "NAME",
     "on Windows, record this real-time ETW session; the options below are only for it"},
    {"compress", 0, NULL, "compress the ETL's buffers"},
    {0},
};

static bool is_word(const char *text, const char *lower_case)
{
    for (; *text && tolower((unsigned char)*text) == *lower_case; text++)
        lower_case++;
    return !*text && !*lower_case;
}

/* The index of the option's value among `words`, `otherwise` if it is not given, and -1 after a message. */
static int choose(const struct arguments *arguments, const char *name, const char *const *words,
                  int otherwise, const char *choices)
{
    const char *value = option_value(arguments, name);
    for (int i = 0; value && words[i]; i++)
        if (is_word(value, words[i]))
            return i;
    if (value)
        usage_error(arguments, "--%s needs %s, not \"%s\"", name, choices, value);
    return value ? -1 : otherwise;
}

static bool read_switches(const struct arguments *arguments, jst_collect_options *collect)
{
    static const char *const truths[] = {"false", "true", NULL};
    static const char *const samplings[] = {"off", "on", "false", "true", NULL};
    static const char *const samplers[] = {"auto", "kernel", "runtime", NULL};
    static const char *const rundowns[] = {"none", "start", "end", "both", "false", "true", NULL};
    static const jst_rundown rundown_values[] = {JST_RUNDOWN_NONE,   JST_RUNDOWN_START, JST_RUNDOWN_END,
                                                 JST_RUNDOWN_BOTH,   JST_RUNDOWN_NONE,  JST_RUNDOWN_BOTH,
                                                 JST_RUNDOWN_DEFAULT};
    int shows = choose(arguments, "show-child-io", truths, false, "true or false");
    int resumes = choose(arguments, "resume-runtime", truths, true, "true or false");
    int sampling = choose(arguments, "sampling", samplings, 0, "on or off");
    int rundown = choose(arguments, "rundown", rundowns, 6, "start, end, both or none");
    int sampler = choose(arguments, "sampler", samplers, JST_SAMPLER_AUTO, "auto, kernel or runtime");
    if (shows < 0 || sampler < 0 || resumes < 0 || sampling < 0 || rundown < 0)
        return false;
    collect->sampler = (jst_sampler)sampler;
    collect->show_child_io = shows;
    collect->keep_suspended = !resumes;
    collect->rundown = rundown_values[rundown];
    if (option_value(arguments, "sampling"))
        collect->sampling = sampling % 2 ? JST_SAMPLING_ON : JST_SAMPLING_OFF;
    return true;
}

/* All values of an option, between commas, in a new string. NULL if there are none. */
static char *joined_values(const struct arguments *arguments, const char *name)
{
    size_t count;
    const char **values = option_values(arguments, name, &count);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(values[i]) + 1;
    char *joined = count > 0 ? allocate(size, 1) : NULL;
    for (size_t i = 0, at = 0; i < count; i++)
        at += (size_t)snprintf(joined + at, size + 1 - at, "%s%s", i > 0 ? "," : "", values[i]);
    free((void *)values);
    return joined;
}

/* Beside the recording, with dotnet-trace's names. The caller frees it. */
static char *converted_path(const char *recording, jst_format format)
{
    static const char *const endings[] = {
        [JST_FORMAT_FOLDED] = ".folded",
        [JST_FORMAT_SPEEDSCOPE] = ".speedscope.json",
        [JST_FORMAT_CHROMIUM] = ".chromium.json",
        [JST_FORMAT_HTML] = ".html",
        [JST_FORMAT_PPROF] = ".pb.gz",
        [JST_FORMAT_FIREFOX] = ".firefox.json",
        [JST_FORMAT_SQLITE] = ".sqlite",
    };
    const char *ending = endings[format];
    const char *dot = strrchr(recording, '.');
    size_t stem = dot && !strpbrk(dot, "/\\") ? (size_t)(dot - recording) : strlen(recording);
    size_t size = stem + strlen(ending) + 1;
    char *path = allocate(size, 1);
    snprintf(path, size, "%.*s%s", (int)stem, recording, ending);
    return path;
}

static enum exit_status export_time(const char *recording, jst_format format, bool force, const char *path)
{
    jst_open_options opening = {.size = sizeof opening, .force = force};
    jst_trace *trace = NULL;
    jst_profile *profile = NULL;
    jst_profile_options by_time = {.size = sizeof by_time,
                                   .metric = JST_METRIC_TIME,
                                   .fall_back = true,
                                   .keep_order = jst_format_needs_order(format)};
    enum exit_status status = status_of(jst_trace_open(&recording, 1, &opening, &trace));
    if (status == EXIT_DONE)
        status = status_of(jst_profile_create(trace, &by_time, &profile));
    if (status == EXIT_DONE)
        status = status_of(jst_profile_export(profile, format, path));
    jst_profile_destroy(profile);
    jst_trace_close(trace);
    return status;
}

static enum exit_status convert(const char *recording, jst_format format, bool force)
{
    char *path = converted_path(recording, format);
    enum exit_status status = format == JST_FORMAT_HTML ? make_page_of_recording(recording, force, path)
                                                        : export_time(recording, format, force, path);
    if (status == EXIT_DONE)
        printf("Wrote %s\n", path);
    free(path);
    return status;
}

static enum exit_status record(const struct arguments *arguments, jst_collect_options *collect,
                               const char *path, jst_format format)
{
    struct console console;
    console_init(&console, collect, path);
    jst_collection *collection;
    jst_error *error = jst_collect(collect, path, &collection);
    const jst_collect_status *result = collection ? jst_collection_get_status(collection) : NULL;
    console_close(&console, result);
    enum exit_status status = status_of(error);
    if (status == EXIT_DONE && result && format != JST_FORMAT_NONE)
        status = convert(result->path, format, collect->force);
    if (status == EXIT_DONE && result && option_value(arguments, "open"))
        status = make_page_of_recording(result->path, false, NULL);
    if (status == EXIT_DONE && result && result->exit_status != -1) /* a crash on Windows is negative */
        status = (enum exit_status)result->exit_status;
    jst_collection_destroy(collection);
    return status;
}

static enum exit_status record_with_filters(const struct arguments *arguments, jst_collect_options collect,
                                            const char *path, jst_format format)
{
    for (size_t group = 2;
         !collect.etw_session && group < MAX_OPTION_GROUPS && arguments->command->groups[group]; group++)
        for (const struct option_spec *spec = arguments->command->groups[group]; spec->name; spec++)
            if (option_value(arguments, spec->name))
                return usage_error(arguments, "--%s is only for --etw-session", spec->name);
    collect.children = !collect.etw_session && option_value(arguments, "children");
    if (!collect.etw_session)
        return record(arguments, &collect, path, format);
    jst_filter filter = {0};
    jst_trim_options trim;
    bool ok = read_trim_options(arguments, &trim) && read_filter(arguments, &filter);
    trim.filter = &filter;
    collect.trim = &trim;
    enum exit_status status = ok ? record(arguments, &collect, path, format) : EXIT_USAGE;
    free_filter(&filter);
    free_trim_options(&trim);
    return status;
}

static enum exit_status run(struct arguments *arguments)
{
    const char *port = option_value(arguments, "diagnostic-port");
    jst_collect_options collect = {
        .size = sizeof collect,
        .name = option_value(arguments, "name"),
        .port = port ? port : option_value(arguments, "dport"),
        .etw_session = option_value(arguments, "etw-session"),
        .command = arguments->operand_count > 0 ? arguments->operands : NULL,
        .clr_events = option_value(arguments, "clrevents"),
        .clr_level = option_value(arguments, "clreventlevel"),
        .stop_provider = option_value(arguments, "stopping-event-provider-name"),
        .stop_event = option_value(arguments, "stopping-event-event-name"),
        .stop_fields = option_value(arguments, "stopping-event-payload-filter"),
        .force = option_value(arguments, "force"),
    };
    if (!read_switches(arguments, &collect) || !read_positive(arguments, "process-id", &collect.pid) ||
        !read_positive(arguments, "buffersize", &collect.buffer_megabytes) ||
        !read_positive(arguments, "rate", &collect.rate) ||
        !read_duration(arguments, "duration", &collect.seconds) ||
        !read_duration(arguments, "keep-last", &collect.keep_last_seconds) ||
        !read_size(arguments, "max-size", &collect.max_bytes) ||
        !read_duration(arguments, "kill-after", &collect.kill_after) ||
        !read_trigger_options(arguments, &collect))
        return EXIT_USAGE;
    const char *path = option_value(arguments, "output");
    if (path && !trace_output_path(arguments))
        return EXIT_USAGE;
    const char *format_name = option_value(arguments, "format");
    jst_format format = format_name ? jst_format_from_name(format_name) : JST_FORMAT_NONE;
    if (format_name && format == JST_FORMAT_NONE && !is_word(format_name, "nettrace"))
        return usage_error(arguments,
                           "unknown format \"%s\"; choose nettrace, speedscope, chromium, folded, html, "
                           "pprof, firefox or sqlite",
                           format_name);
    if (format != JST_FORMAT_NONE && message_stream(path) != stdout)
        return usage_error(arguments, "--format needs a file to convert, not a stream");
    if (option_value(arguments, "open") && (message_stream(path) != stdout || collect.max_lives > 1))
        return usage_error(arguments,
                           "--open needs one recording in a file, so it cannot go with -o - or --follow");
    if (format != JST_FORMAT_NONE && collect.max_lives > 1)
        return usage_error(arguments,
                           "--format is for one recording; with --follow, use `jitstack convert` on each");

    char *exceptions = joined_values(arguments, "save-on-exception");
    collect.save_on_exceptions = exceptions;
    char *profiles = joined_values(arguments, "profile");
    char *providers = joined_values(arguments, "providers");
    collect.profiles = profiles;
    collect.providers = providers;
    char *converted = path && format != JST_FORMAT_NONE ? converted_path(path, format) : NULL;
    collect.later_output = converted;
    enum exit_status status =
        converted && strcmp(converted, path) == 0
            ? usage_error(arguments,
                          "--format would write to the recording's own name; end -o with .nettrace")
            : record_with_filters(arguments, collect, path, format);
    free(converted);
    free(exceptions);
    free(profiles);
    free(providers);
    return status;
}

const struct command collect_command = {
    .name = "collect",
    .summary = "Records a .NET process into a trace that survives a kill.",
    .usage = "(-p PID | -n NAME | --diagnostic-port PATH | --etw-session NAME | -- COMMAND...) [options]",
    .example = "-n MyService --duration 30s -o app.nettrace",
    .groups = {options, trigger_options, etw_options, filter_options, trim_options + 1},
    .optional_values = {"show-child-io", "resume-runtime", "rundown"},
    .run = run,
};
