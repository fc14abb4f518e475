#include "base.h"
#include "page.h"

static const struct option_spec options[] = {
    {"output", 'o', "OUT", "the file to write, or - for standard output; its extension sets the format"},
    FORCE_OPTION,
    {"format", 0, "FORMAT",
     "the format to write: html, folded, speedscope, pprof, firefox, chromium, sqlite"},
    {"source-map", 0, "FROM=TO",
     "for a page with --lines: find the source of folder FROM in TO (repeatable)"},
    {0},
};

static enum exit_status write_comparison(struct session *session, jst_scale scale, const char *path)
{
    struct arguments arguments = arguments_for_base(session->arguments);
    struct session base;
    enum exit_status status = session_open(&base, &arguments);
    if (status == EXIT_DONE)
        status = make_page(session, &base, scale, path);
    else
        blame_base();
    status = session_close(&base, status);
    free_base_arguments(&arguments);
    return status;
}

static enum exit_status write_page(const struct arguments *arguments, jst_scale scale, const char *path)
{
    struct session session;
    enum exit_status status = session_open(&session, arguments);
    if (status == EXIT_DONE)
        status = option_value(arguments, "diff") ? write_comparison(&session, scale, path)
                                                 : make_page(&session, NULL, scale, path);
    return session_close(&session, status);
}

static enum exit_status run(struct arguments *arguments)
{
    const char *path = option_value(arguments, "output");
    const char *name = option_value(arguments, "format");
    if (!path)
        return usage_error(arguments, "no output is given; use -o FILE, or -o - for standard output");
    jst_format format = name ? jst_format_from_name(name) : jst_format_from_path(path);
    if (format == JST_FORMAT_NONE && name)
        return usage_error(
            arguments,
            "unknown format \"%s\"; choose html, folded, speedscope, pprof, firefox, chromium or sqlite",
            name);
    if (format == JST_FORMAT_NONE)
        return usage_error(arguments, "\"%s\" does not tell the format; name it .html, or add --format",
                           path);
    jst_scale scale;
    if (!read_base_options(arguments, &scale))
        return EXIT_USAGE;
    if (format == JST_FORMAT_HTML)
        return write_page(arguments, scale, path);
    if (option_value(arguments, "diff"))
        return usage_error(arguments, "--diff needs the format html");

    struct session session;
    jst_profile_options profile = {.keep_order = jst_format_needs_order(format), .fall_back = true};
    enum exit_status status = session_open_profile_with(&session, arguments, profile);
    if (status == EXIT_DONE)
        status = status_of(jst_profile_export(session.profile, format, path));
    return session_close(&session, status);
}

const struct command convert_command = {
    .name = "convert",
    .summary = "Writes a trace as an HTML page, or its stacks for another viewer.",
    .usage = "TRACE... -o OUT [options]",
    .example = "app.nettrace -o app.html",
    .groups = {options, base_options, metric_options, stack_options, detail_options, filter_options,
               symbol_options, input_options},
    .run = run,
};
