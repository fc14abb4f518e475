#include "session.h"

#include <stdlib.h>

enum {
    DEFAULT_METHODS = 10
};

static const struct option_spec options[] = {
    {"method", 0, "METHOD", "the method to show, by its name or a part of it"},
    {"number", 'n', "N", "show at most N methods that match (default 10; 0 shows all)"},
    {"il", 0, NULL, "list IL offsets even where there is source"},
    {"il-map", 0, "FILE", "read from this file how a profiler rewrote methods' IL (repeatable)"},
    {"source-map", 0, "FROM=TO", "look in folder TO for source that was compiled in FROM (repeatable)"},
    {"download-source", 0, NULL, "fetch missing source from the PDB's Source Link URL"},
    {"json", 0, NULL, "write JSON"},
    {0},
};

static enum exit_status run(struct arguments *arguments)
{
    uint64_t limit = DEFAULT_METHODS;
    const char *number = option_value(arguments, "number");
    if (number && !parse_count(arguments, "number", number, &limit))
        return EXIT_USAGE;
    jst_annotate_options annotate = {
        .size = sizeof annotate,
        .method = option_value(arguments, "method"),
        .limit = limit < SIZE_MAX ? (size_t)limit : SIZE_MAX,
        .by_offset = option_value(arguments, "il"),
        .download_source = option_value(arguments, "download-source"),
        .json = option_value(arguments, "json"),
    };
    if (!annotate.method || !*annotate.method)
        return usage_error(arguments, "no method is given; use --method NAME");
    annotate.source_maps = option_values(arguments, "source-map", &annotate.source_map_count);
    struct session session;
    enum exit_status status = session_open_profile(&session, arguments, false);
    if (status == EXIT_DONE)
        status = status_of(jst_profile_write_annotation(session.profile, &annotate, "-"));
    free((void *)annotate.source_maps);
    return session_close(&session, status);
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "Shows a method's source with the cost of each line, per code version.",
    .usage = "TRACE... --method METHOD [options]",
    .example = "app.nettrace --method Orders.ComputeTax --symbols bin/Release --source-map /build=.",
    .groups = {options, metric_options, filter_options, symbol_options, input_options},
    .needs_lines = true,
    .run = run,
};
