#include "triggers.h"

#include "times.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_MAX_LIVES = 10
};

const struct option_spec trigger_options[] = {
    {"wait", 0, NULL, "with -n: wait for the process to appear"},
    {"follow", 0, NULL, "with -n: wait for the process, and record each restart to a new file"},
    {"max-lives", 0, "N", "with --follow: stop after this many recordings (default 10)"},
    {"save-on-exception", 0, "TYPE,...",
     "save the window to a new file when such an exception is thrown (* is any)"},
    {"save-on-gc-pause", 0, "TIME", "save the window after a GC pause of at least this length"},
    {"save-on-stall", 0, "TIME",
     "save the window when the thread pool has been short of threads for this long"},
    {"save-on-cpu", 0, "PERCENT[,TIME]",
     "save the window at this use of one processor, averaged over TIME or 5s"},
    {"save-gap", 0, "TIME", "the least time between two saves for one trigger (default 1m)"},
    {"max-saves", 0, "N", "save at most N files for triggers, and N more on request (default 10)"},
    {0},
};

static bool read_cpu(const struct arguments *arguments, jst_collect_options *collect)
{
    const char *text = option_value(arguments, "save-on-cpu");
    if (!text)
        return true;
    char *end;
    collect->save_on_cpu_percent = strtod(text, &end);
    bool is_decimal = end == text + strspn(text, "0123456789.");
    end += *end == '%';
    if (is_decimal && collect->save_on_cpu_percent > 0 && (*end == 0 || *end == ','))
        return *end == 0 || parse_duration(arguments, "save-on-cpu", end + 1, &collect->cpu_seconds);
    usage_error(arguments,
                "--save-on-cpu needs a percentage of one processor, such as 150 or 90,30s, not \"%s\"", text);
    return false;
}

bool read_trigger_options(const struct arguments *arguments, jst_collect_options *collect)
{
    bool follows = option_value(arguments, "follow");
    if (!follows && option_value(arguments, "max-lives")) {
        usage_error(arguments, "--max-lives is only for --follow");
        return false;
    }
    collect->wait = follows || option_value(arguments, "wait");
    collect->max_lives = follows ? DEFAULT_MAX_LIVES : 0;
    collect->take_save_requests = collect->keep_last_seconds > 0 || collect->max_bytes > 0;
    for (const struct option_spec *spec = trigger_options; spec->name; spec++)
        collect->take_save_requests |= strstr(spec->name, "save") && option_value(arguments, spec->name);
    return read_positive(arguments, "max-lives", &collect->max_lives) &&
           read_positive(arguments, "max-saves", &collect->max_saves) &&
           read_duration(arguments, "save-on-gc-pause", &collect->save_on_gc_pause_seconds) &&
           read_duration(arguments, "save-on-stall", &collect->save_on_stall_seconds) &&
           read_duration(arguments, "save-gap", &collect->save_gap_seconds) && read_cpu(arguments, collect);
}
