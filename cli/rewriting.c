#include "rewriting.h"

#include "host.h"

#include <inttypes.h>
#include <string.h>

const struct option_spec rewrite_options[] = {
    {"output", 'o', "OUT", "the trace to write; a name ending in .zip is zipped; - is standard output"},
    FORCE_OPTION,
    {"compress", 0, NULL, "compress an ETL's buffers (needs Windows 8 or later to open)"},
    {"all", 0, NULL, "with x.etl, also read x.kernel*.etl, x.clr*.etl and x.user*.etl"},
    {0},
};

const char *trace_output_path(const struct arguments *arguments)
{
    const char *path = option_value(arguments, "output");
    if (!path)
        usage_error(arguments, "no output is given; use -o FILE, or -o - for standard output");
    else if (strcmp(path, "-") == 0 && host_is_terminal(stdout))
        usage_error(arguments, "a trace is not written to a terminal; redirect standard output");
    else
        return path;
    return NULL;
}

FILE *message_stream(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) ? stderr : stdout;
}

void print_written(const char *path, uint64_t events)
{
    if (message_stream(path) == stdout)
        printf("Wrote %" PRIu64 " event%s to %s\n", events, events == 1 ? "" : "s", path);
}
