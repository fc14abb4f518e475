#include "command.h"
#include "host.h"

#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &report_command,        &threads_command,     &timeline_command,
    &info_command,          &convert_command,     &events_command,
    &annotate_command,      &modules_command,     &symbols_command,
    &repair_command,        &merge_command,       &trim_command,
    &collect_command,       &save_command,        &ps_command,
    &list_profiles_command, &wpr_profile_command, NULL};

static void print_overview(FILE *out)
{
    fputs(
        "Usage: jitstack COMMAND [TRACE...] [options]\n\n"
        "Records .NET programs, and tells where their time went, even after a crash or a kill.\n"
        "A TRACE is a .nettrace, .etl or perf.data file, an archive or a folder of them, or - for standard\n"
        "input. Several are read as one recording.\n\n"
        "Commands:\n",
        out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-14s %s\n", (*command)->name, (*command)->summary);
    fputs(
        "\n`jitstack COMMAND --help` lists a command's options; `jitstack --version` prints the version.\n\n"
        "Example:\n  jitstack collect -n MyService --duration 30s -o app.nettrace\n"
        "  jitstack report app.nettrace\n",
        out);
}

static const struct command *find_command(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

int main(int argc, char **argv)
{
    host_start(&argc, &argv);
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const struct command *command = find_command(argv[1]);
    if (command)
        return (int)command_main(command, argc - 1, argv + 1);
    if (strcmp(argv[1], "--version") == 0) {
        printf("jitstack %s\n", jst_version());
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        command = argc > 2 ? find_command(argv[2]) : NULL;
        if (command)
            command_print_help(command);
        else
            print_overview(stdout);
        return EXIT_DONE;
    }
    print_error("unknown command \"%s\"\nTry `jitstack --help`.", argv[1]);
    return EXIT_USAGE;
}
