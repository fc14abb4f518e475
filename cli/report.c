#include "base.h"
#include "page.h"

#include <string.h>

enum {
    DEFAULT_ROWS = 20,
    ROWS_ABOVE_FINDINGS = 8,
    TREE_ROWS = 40,
    DOTNET_TRACE_ROWS = 5,
};

static const struct option_spec options[] = {
    {"number", 'n', "N", "show N rows, or all for 0 (default 8; 20 with --metric; 40 with --tree)"},
    {"inclusive", 0, NULL, "rank by total cost, callees included, instead of self cost"},
    {"tree", 0, NULL, "show a call tree, from the outermost callers down"},
    {"by-request", 0, NULL, "show the count, length and cost of web requests, by route"},
    {"callers", 0, "METHOD", "show who calls the method (its name, or a part of it)"},
    {"callees", 0, "METHOD", "show what the method calls"},
    {"method", 0, "METHOD", "show both the callers and the callees of the method"},
    {"full-names", 0, NULL, "show whole frame names, not C# names fitted to the terminal"},
    {"raw", 0, NULL, "show the runtime's PollGC and throw helpers, whose cost goes to their callers"},
    {"json", 0, NULL, "write JSON"},
    {"open", 0, NULL, "also show the findings, threads and flame graphs in the web browser"},
    {"source-map", 0, "FROM=TO", "with --open --lines: find the source of folder FROM in TO (repeatable)"},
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

static enum exit_status compare_with_base(struct session *session, const jst_diff_options *diff)
{
    struct arguments arguments = arguments_for_base(session->arguments);
    struct session base;
    enum exit_status status =
        session_open_profile_with(&base, &arguments, (jst_profile_options){.async = true});
    if (status == EXIT_DONE)
        status = status_of(jst_profile_write_diff(session->profile, base.profile, diff, "-"));
    else
        blame_base();
    if (status == EXIT_DONE && option_value(session->arguments, "open"))
        status = make_page(session, &base, diff->scale, NULL);
    status = session_close(&base, status);
    free_base_arguments(&arguments);
    return status;
}

static enum exit_status run_diff(const struct arguments *arguments, const jst_report_options *report,
                                 jst_scale scale)
{
    jst_diff_options diff = {
        .size = sizeof diff,
        .limit = report->limit,
        .scale = scale,
        .inclusive = report->inclusive,
        .raw = report->raw,
        .json = report->json,
        .columns = report->columns,
        .full_names = report->full_names,
    };
    if (report->method)
        return usage_error(arguments, "--diff cannot go with --callers, --callees or --method");
    struct session session;
    enum exit_status status =
        session_open_profile_with(&session, arguments, (jst_profile_options){.async = true});
    if (status == EXIT_DONE)
        status = compare_with_base(&session, &diff);
    return session_close(&session, status);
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
    jst_scale scale;
    if (!read_base_options(arguments, &scale))
        return EXIT_USAGE;
    if (option_value(arguments, "diff"))
        return run_diff(arguments, &report, scale);

    struct session session;
    const char *metric = option_value(arguments, "metric");
    jst_profile_options profile = {.metric = explains || by_request ? JST_METRIC_CPU : JST_METRIC_SAMPLES,
                                   .fall_back = true,
                                   .explain = explains,
                                   .by_request = by_request,
                                   .async = true,
                                   .lines = metric && strcmp(metric, "awaits") == 0 && !report.json};
    enum exit_status status = session_open_profile_with(&session, arguments, profile);
    if (status == EXIT_DONE)
        status = status_of(jst_profile_write_report(session.profile, &report, "-"));
    if (status == EXIT_DONE && option_value(arguments, "open"))
        status = make_page(&session, NULL, scale, NULL);
    return session_close(&session, status);
}

const struct command report_command = {
    .name = "report",
    .summary = "Shows where the time went: the working code, the waits, and the runtime's part.",
    .usage = "TRACE... [topN] [options]",
    .example = "shutdown.etl.zip --process MyService --inclusive -n 10",
    .groups = {options, base_options, metric_options, stack_options, detail_options, filter_options,
               symbol_options, input_options},
    .run = run,
};
