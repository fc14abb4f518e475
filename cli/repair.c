#include "rewriting.h"

static const struct option_spec options[] = {
    {"dry-run", 0, NULL, "print what would be changed, and write nothing"},
    {"json", 0, NULL, "print what is changed as JSON"},
    {0},
};

static enum exit_status run(struct arguments *arguments)
{
    const char *path = NULL;
    if (!option_value(arguments, "dry-run") && !(path = trace_output_path(arguments)))
        return EXIT_USAGE;
    jst_repair_options repair = {.size = sizeof repair,
                                 .compress = option_value(arguments, "compress"),
                                 .json = option_value(arguments, "json")};
    struct session session;
    char *summary = NULL;
    enum exit_status status = session_open(&session, arguments);
    if (status == EXIT_DONE)
        status = status_of(jst_trace_repair(session.trace, &repair, path, &summary));
    if (summary)
        fputs(summary, message_stream(path));
    jst_text_destroy(summary);
    return session_close(&session, status);
}

const struct command repair_command = {
    .name = "repair",
    .summary = "Writes a copy of a trace in which PerfView and dotnet-trace find the names too.",
    .usage = "TRACE... -o OUT [options]",
    .example = "shutdown.etl -o repaired.etl",
    .groups = {rewrite_options, options, symbol_options, input_options},
    .run = run,
};
