#include "command.h"

#include <stdio.h>

static const struct option_spec options[] = {
    {"process-id", 'p', "PID", "the recorder's own process id, which it prints (needed if several run)"},
    {0},
};

static enum exit_status run(struct arguments *arguments)
{
    if (arguments->operand_count > 0)
        return usage_error(arguments, "unexpected \"%s\"; a recorder is chosen with -p PID",
                           arguments->operands[0]);
    uint32_t pid = 0;
    if (!read_positive(arguments, "process-id", &pid))
        return EXIT_USAGE;
    char *path;
    enum exit_status status = status_of(jst_request_save(pid, &path));
    if (status == EXIT_DONE)
        printf("%s\n", path);
    jst_text_destroy(path);
    return status;
}

const struct command save_command = {
    .name = "save",
    .summary = "Makes a running recorder save what it holds to a new file, and prints the path.",
    .usage = "[-p PID]",
    .example = "-p 4711",
    .groups = {options},
    .run = run,
};
