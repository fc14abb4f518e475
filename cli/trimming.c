#include "trimming.h"

#include "times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `collect` has help of its own for the first. */
const struct option_spec trim_options[] = {
    {"children", 0, NULL, "with --process, also keep the processes that it started, and theirs"},
    {"provider", 0, "PROVIDER[:ID|NAME]", "keep only these events, such as clr or clr:GC/Start (repeatable)"},
    {"prune-rundown", 0, NULL, "drop the records of methods that no kept stack uses"},
    {"shift-events", 0, "PROVIDER:ID=WHEN", "move these events; WHEN is start, end or a time (repeatable)"},
    {0},
};

/* The selector is a new string. */
static bool parse_shift(const struct arguments *arguments, const char *text, jst_shift *shift)
{
    const char *when = strrchr(text, '=');
    if (!when) {
        usage_error(arguments, "--shift-events needs PROVIDER:ID=start|end|SECONDS, not \"%s\"", text);
        return false;
    }
    shift->selector = memcpy(allocate(strlen(text), 1), text, (size_t)(when - text));
    shift->seconds = strcmp(++when, "end") == 0 ? INFINITY : 0;
    return strcmp(when, "end") == 0 || strcmp(when, "start") == 0 ||
           parse_seconds(arguments, "shift-events", when, &shift->seconds);
}

bool read_trim_options(const struct arguments *arguments, jst_trim_options *trim)
{
    *trim = (jst_trim_options){
        .size = sizeof *trim,
        .children = option_value(arguments, "children"),
        .prune_rundown = option_value(arguments, "prune-rundown"),
        .compress = option_value(arguments, "compress"),
    };
    if (trim->children && !option_value(arguments, "process")) {
        usage_error(arguments, "--children needs --process");
        return false;
    }
    trim->selectors = option_values(arguments, "provider", &trim->selector_count);
    const char **texts = option_values(arguments, "shift-events", &trim->shift_count);
    jst_shift *shifts = allocate(trim->shift_count, sizeof *shifts);
    trim->shifts = shifts;
    bool ok = true;
    for (size_t i = 0; ok && i < trim->shift_count; i++)
        ok = parse_shift(arguments, texts[i], &shifts[i]);
    free((void *)texts);
    return ok;
}

void free_trim_options(jst_trim_options *trim)
{
    for (size_t i = 0; i < trim->shift_count; i++)
        free((void *)trim->shifts[i].selector);
    free((void *)trim->shifts);
    free((void *)trim->selectors);
}
