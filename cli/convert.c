#include "session.h"

static const struct option_spec options[] = {
    {"output", 'o', "OUT", "the file to write, whose extension can tell the format, or -"},
    FORCE_OPTION,
    {"format", 0, "FORMAT", "html, folded, speedscope, pprof, firefox, chromium or sqlite"},
    {0},
};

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

    struct session session;
    jst_profile_options profile = {
        .keep_order = jst_format_needs_order(format), .fall_back = true, .async = format == JST_FORMAT_HTML};
    enum exit_status status = session_open_profile_with(&session, arguments, profile);
    if (status == EXIT_DONE)
        status = status_of(jst_profile_export(session.profile, format, path));
    return session_close(&session, status);
}

const struct command convert_command = {
    .name = "convert",
    .summary = "Writes a trace's stacks for a flame graph viewer.",
    .usage = "TRACE... -o OUT [options]",
    .example = "app.nettrace --metric time -o app.html",
    .groups = {options, metric_options, stack_options, detail_options, filter_options, symbol_options,
               input_options},
    .run = run,
};
