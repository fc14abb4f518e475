#include "session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_ROWS = 20,
    ROWS_ABOVE_FINDINGS = 8,
    TREE_ROWS = 40,
    DOTNET_TRACE_ROWS = 5,
};

static const struct option_spec options[] = {
    {"number", 'n', "N", "show N rows (default 8; 20 with --metric, 40 of a tree; 0 shows all)"},
    {"inclusive", 0, NULL, "rank by total cost, callees included, instead of self cost"},
    {"tree", 0, NULL, "show a call tree, from the outermost callers down"},
    {"by-request", 0, NULL, "show the count, length and cost of web requests, by route"},
    {"callers", 0, "METHOD", "show who calls the method (its name, or a part of it)"},
    {"callees", 0, "METHOD", "show what the method calls"},
    {"method", 0, "METHOD", "show both"},
    {"full-names", 0, NULL, "show whole frame names, not C# names fitted to the terminal"},
    {"raw", 0, NULL, "keep PollGC and throw helpers instead of charging their callers"},
    {"diff", 0, "BASE", "show the methods that gained and lost since this trace (repeatable)"},
    {"scale", 0, "TO", "scale the base to the same total (default) or seconds, or none"},
    {"base-process", 0, "NAME", "for the base, in place of --process"},
    {"base-thread", 0, "NAME|TID", "for the base, in place of --thread"},
    {"base-from", 0, "TIME", "for the base, in place of --from, --to and --last"},
    {"base-to", 0, "TIME", "likewise"},
    {"base-last", 0, "DURATION", "likewise"},
    {"base-perf-map", 0, "FILE", "the base's perf map"},
    {"json", 0, NULL, "write JSON"},
    {"open", 0, NULL, "also show a flame graph in the web browser"},
    {"verbose", 'v', NULL, NULL}, /* dotnet-trace's spelling of --full-names */
    {0},
};

/* dotnet-trace spells this command "report TRACE topN". */
static bool take_top_n(struct arguments *arguments)
{
    bool is_given = arguments->operand_count > 1 &&
                    strcmp(arguments->operands[arguments->operand_count - 1], "topN") == 0;
    arguments->operand_count -= is_given;
    return is_given;
}

static bool read_method(const struct arguments *arguments, jst_report_options *report)
{
    const char *given[] = {option_value(arguments, "callers"), option_value(arguments, "callees"),
                           option_value(arguments, "method")};
    report->callers = given[0] || given[2];
    report->callees = given[1] || given[2];
    for (size_t i = 0; i < sizeof given / sizeof *given; i++) {
        if (given[i] && report->method && strcmp(given[i], report->method) != 0)
            return false;
        report->method = given[i] ? given[i] : report->method;
    }
    return true;
}

/* The shared option that "--base-NAME" stands for; otherwise NULL. */
static const struct option_spec *meaning_for_base(const char *name)
{
    if (strncmp(name, "base-", strlen("base-")) != 0)
        return NULL;
    const struct option_spec *groups[] = {filter_options, input_options};
    for (size_t i = 0; i < sizeof groups / sizeof(const struct option_spec *); i++)
        for (const struct option_spec *spec = groups[i]; spec->name; spec++)
            if (strcmp(spec->name, name + strlen("base-")) == 0)
                return spec;
    return NULL;
}

static bool applies_to_base(const struct arguments *arguments, const char *name)
{
    if (strcmp(name, "from") == 0 || strcmp(name, "to") == 0 || strcmp(name, "last") == 0)
        return !option_value(arguments, "base-from") && !option_value(arguments, "base-to") &&
               !option_value(arguments, "base-last");
    if (strcmp(name, "process") == 0)
        return !option_value(arguments, "base-process");
    if (strcmp(name, "thread") == 0)
        return !option_value(arguments, "base-thread");
    return strcmp(name, "perf-map") != 0; /* its addresses are those of one run */
}

/* The command line as it would be for a report on the base. The caller frees its two arrays. */
static struct arguments arguments_for_base(const struct arguments *arguments)
{
    struct arguments base = {.command = arguments->command};
    base.operands = option_values(arguments, "diff", &base.operand_count);
    base.options = allocate(arguments->option_count, sizeof *base.options);
    for (size_t i = 0; i < arguments->option_count; i++) {
        struct given_option option = arguments->options[i];
        const struct option_spec *meaning = meaning_for_base(option.spec->name);
        if (meaning || applies_to_base(arguments, option.spec->name))
            base.options[base.option_count++] =
                (struct given_option){meaning ? meaning : option.spec, option.value};
    }
    return base;
}

static bool read_scale(const struct arguments *arguments, jst_scale *scale)
{
    static const char *const names[] = {
        [JST_SCALE_TOTAL] = "total", [JST_SCALE_SECONDS] = "seconds", [JST_SCALE_NONE] = "none"};
    const char *name = option_value(arguments, "scale");
    for (size_t i = 0; name && i < sizeof names / sizeof *names; i++) {
        if (strcmp(name, names[i]) == 0) {
            *scale = (jst_scale)i;
            return true;
        }
    }
    return !name;
}

static enum exit_status compare_with_base(const struct session *session, const jst_diff_options *diff)
{
    struct arguments arguments = arguments_for_base(session->arguments);
    struct session base;
    enum exit_status status =
        session_open_profile_with(&base, &arguments, (jst_profile_options){.async = true});
    if (status == EXIT_DONE)
        status = status_of(jst_profile_write_diff(session->profile, base.profile, diff, "-"));
    else
        fputs("That error is about the base; the options --base-* select within it.\n", stderr);
    status = session_close(&base, status);
    free(arguments.options);
    free((void *)arguments.operands);
    return status;
}

static enum exit_status run_diff(const struct arguments *arguments, const jst_report_options *report)
{
    jst_diff_options diff = {
        .size = sizeof diff,
        .limit = report->limit,
        .inclusive = report->inclusive,
        .raw = report->raw,
        .json = report->json,
        .columns = report->columns,
        .full_names = report->full_names,
    };
    if (report->method || option_value(arguments, "open"))
        return usage_error(arguments, "--diff cannot go with --callers, --callees, --method or --open");
    if (!read_scale(arguments, &diff.scale))
        return usage_error(arguments, "unknown scale \"%s\"; choose total, seconds or none",
                           option_value(arguments, "scale"));
    struct session session;
    enum exit_status status =
        session_open_profile_with(&session, arguments, (jst_profile_options){.async = true});
    if (status == EXIT_DONE)
        status = compare_with_base(&session, &diff);
    return session_close(&session, status);
}

static enum exit_status open_page(const jst_profile *profile)
{
    char *path;
    enum exit_status status = status_of(jst_profile_open_page(profile, &path));
    if (status == EXIT_DONE)
        fprintf(stderr, "Opened %s\n", path);
    jst_text_destroy(path);
    return status;
}

static bool asks_where_time_went(const struct arguments *arguments)
{
    static const char *const other_questions[] = {"json",    "diff",   "callers",
                                                  "callees", "method", "by-request"};
    for (size_t i = 0; i < sizeof other_questions / sizeof *other_questions; i++)
        if (option_value(arguments, other_questions[i]))
            return false;
    return !is_metric_given(arguments);
}

static enum exit_status run(struct arguments *arguments)
{
    bool is_top_n = take_top_n(arguments);
    bool explains = !is_top_n && asks_where_time_went(arguments);
    uint64_t rows = is_top_n                                            ? DOTNET_TRACE_ROWS
                    : option_value(arguments, "tree")                   ? TREE_ROWS
                    : explains && !option_value(arguments, "inclusive") ? ROWS_ABOVE_FINDINGS
                                                                        : DEFAULT_ROWS;
    const char *number = option_value(arguments, "number");
    if (number && !parse_count(arguments, "number", number, &rows))
        return EXIT_USAGE;
    jst_report_options report = {
        .size = sizeof report,
        .limit = rows < SIZE_MAX ? (size_t)rows : SIZE_MAX,
        .inclusive = option_value(arguments, "inclusive"),
        .raw = option_value(arguments, "raw"),
        .json = option_value(arguments, "json"),
        .columns = output_columns(),
        .full_names = option_value(arguments, "full-names") || option_value(arguments, "verbose"),
        .tree = option_value(arguments, "tree"),
    };
    if (!read_method(arguments, &report))
        return usage_error(arguments, "--callers, --callees and --method must name the same method");
    if (report.tree && (report.method || option_value(arguments, "diff")))
        return usage_error(arguments,
                           "--tree cannot go with --callers, --callees, --method or --diff; try --focus");
    bool by_request = option_value(arguments, "by-request");
    if (by_request && (report.tree || report.method || option_value(arguments, "diff")))
        return usage_error(
            arguments,
            "--by-request cannot go with --tree, --callers, --callees, --method or --diff; try --request");
    if (option_value(arguments, "diff"))
        return run_diff(arguments, &report);
    for (size_t i = 0; i < arguments->option_count; i++) {
        const char *name = arguments->options[i].spec->name;
        if (meaning_for_base(name) || strcmp(name, "scale") == 0)
            return usage_error(arguments, "--%s needs --diff", name);
    }

    struct session session;
    const char *metric = option_value(arguments, "metric");
    bool opens_page = option_value(arguments, "open");
    jst_profile_options profile = {.metric = explains || by_request ? JST_METRIC_CPU : JST_METRIC_SAMPLES,
                                   .keep_order = opens_page,
                                   .fall_back = true,
                                   .explain = explains,
                                   .by_request = by_request,
                                   .async = true,
                                   .lines = metric && strcmp(metric, "awaits") == 0 && !report.json};
    enum exit_status status = session_open_profile_with(&session, arguments, profile);
    if (status == EXIT_DONE)
        status = status_of(jst_profile_write_report(session.profile, &report, "-"));
    /* In a hang nothing runs, and the page is to show the waits. */
    if (status == EXIT_DONE && opens_page && explains && jst_profile_get_total(session.profile) == 0)
        status = session_make_profile(
            &session, (jst_profile_options){.metric = JST_METRIC_WALL, .keep_order = true, .async = true});
    if (status == EXIT_DONE && opens_page)
        status = open_page(session.profile);
    return session_close(&session, status);
}

const struct command report_command = {
    .name = "report",
    .summary = "Shows where the time went: the working code, the waits, and the runtime's part.",
    .usage = "TRACE... [topN] [options]",
    .example = "shutdown.etl.zip --process MyService --inclusive -n 10",
    .groups = {options, metric_options, stack_options, detail_options, filter_options, symbol_options,
               input_options},
    .run = run,
};
