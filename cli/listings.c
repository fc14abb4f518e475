/* ps, list-profiles and wpr-profile, which take no trace. */
#include "command.h"

static const struct option_spec list_options[] = {
    {"json", 0, NULL, "write JSON"},
    {0},
};

static const struct option_spec wpr_options[] = {
    {"output", 'o', "OUT", "the .wprp file to write (default: standard output)"},
    {"cpu-only", 0, NULL, "leave out waits, disk I/O and shutdown phases, for a smaller trace"},
    FORCE_OPTION,
    {0},
};

static enum exit_status refuse_operand(const struct arguments *arguments)
{
    return usage_error(arguments, "unexpected \"%s\"", arguments->operands[0]);
}

static enum exit_status list(const struct arguments *arguments,
                             jst_error *(*write)(const jst_list_options *options, const char *path))
{
    jst_list_options options = {.size = sizeof options, .json = option_value(arguments, "json")};
    return arguments->operand_count > 0 ? refuse_operand(arguments) : status_of(write(&options, "-"));
}

static enum exit_status run_ps(struct arguments *arguments)
{
    return list(arguments, jst_write_processes);
}

static enum exit_status run_list_profiles(struct arguments *arguments)
{
    return list(arguments, jst_write_collect_profiles);
}

static enum exit_status run_wpr_profile(struct arguments *arguments)
{
    const char *path = option_value(arguments, "output");
    jst_wpr_options options = {.size = sizeof options,
                               .force = option_value(arguments, "force"),
                               .cpu_only = option_value(arguments, "cpu-only") != NULL};
    return arguments->operand_count > 0 ? refuse_operand(arguments)
                                        : status_of(jst_write_wpr_profile_with(&options, path ? path : "-"));
}

const struct command ps_command = {
    .name = "ps",
    .summary = "Lists the .NET processes that can be recorded.",
    .usage = "[options]",
    .example = "--json",
    .groups = {list_options},
    .run = run_ps,
};

const struct command list_profiles_command = {
    .name = "list-profiles",
    .summary = "Lists the profiles of collect, and what each costs.",
    .usage = "[options]",
    .example = "--json",
    .groups = {list_options},
    .run = run_list_profiles,
};

const struct command wpr_profile_command = {
    .name = "wpr-profile",
    .summary = "Writes a Windows Performance Recorder profile for shutdown traces.",
    .usage = "[--cpu-only] -o OUT.wprp",
    .example = "-o shutdown.wprp",
    .groups = {wpr_options},
    .run = run_wpr_profile,
};
