#include "base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct option_spec base_options[] = {
    {"diff", 0, "BASE", "show what gained and lost cost since the trace BASE (repeat for more files)"},
    {"scale", 0, "HOW", "how to scale BASE: total (the same total; default), seconds (length) or none"},
    {"base-process", 0, "NAME|PID", "only this process of BASE, instead of the one that --process selects"},
    {"base-thread", 0, "NAME|TID", "only this thread of BASE, instead of the one that --thread selects"},
    {"base-from", 0, "TIME", "use BASE from this time on; --from, --to and --last then do not apply to it"},
    {"base-to", 0, "TIME", "use BASE up to this time; --from, --to and --last then do not apply to it"},
    {"base-last", 0, "DURATION",
     "use this much of BASE's end; --from, --to and --last then do not apply to it"},
    {"base-perf-map", 0, "FILE", "also take names for BASE from this perf map or jitdump"},
    {0},
};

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

struct arguments arguments_for_base(const struct arguments *arguments)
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

void free_base_arguments(struct arguments *base)
{
    free(base->options);
    free((void *)base->operands);
}

bool read_base_options(const struct arguments *arguments, jst_scale *scale)
{
    static const char *const names[] = {
        [JST_SCALE_TOTAL] = "total", [JST_SCALE_SECONDS] = "seconds", [JST_SCALE_NONE] = "none"};
    for (const struct option_spec *spec = base_options; spec->name; spec++) {
        if (option_value(arguments, spec->name) && !option_value(arguments, "diff")) {
            usage_error(arguments, "--%s needs --diff", spec->name);
            return false;
        }
    }
    const char *name = option_value(arguments, "scale");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        *scale = (jst_scale)i;
        if (!name || strcmp(name, names[i]) == 0)
            return true;
    }
    usage_error(arguments, "unknown scale \"%s\"; choose total, seconds or none", name);
    return false;
}

void blame_base(void)
{
    fputs("That error is about the base; the options --base-* select within it.\n", stderr);
}
