/* A command is a table of options, which serves both parsing and help, and a function. */
#ifndef JITSTACK_CLI_COMMAND_H
#define JITSTACK_CLI_COMMAND_H

#include "jitstack.h"
#include "messages.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_DAMAGED = 3,
};

struct option_spec {
    const char *name;
    char letter;       /* 0 if it has no short form */
    const char *value; /* what help calls its value; NULL if it takes none */
    const char *help;  /* NULL hides an option that is only there for another tool's scripts */
};

/* For the table of each command that writes a file. */
#define FORCE_OPTION \
    { \
        "force", 0, NULL, "replace the output even if it is a trace, or an archive of one" \
    }

struct given_option {
    const struct option_spec *spec;
    const char *value;
};

struct arguments {
    const struct command *command;
    struct given_option *options;
    size_t option_count;
    const char **operands; /* ends with NULL */
    size_t operand_count;
};

enum {
    MAX_OPTION_GROUPS = 10
};

struct command {
    const char *name;
    const char *summary;
    const char *usage;
    const char *example;
    const struct option_spec *groups[MAX_OPTION_GROUPS]; /* each ends with a nameless option */
    /* Options that may stand alone for "true", as in dotnet-trace. */
    const char *optional_values[MAX_OPTION_GROUPS];
    bool follows_streams;
    bool lists_event_kinds;
    bool needs_lines;
    enum exit_status (*run)(struct arguments *arguments);
};

extern const struct command report_command;
extern const struct command threads_command;
extern const struct command timeline_command;
extern const struct command info_command;
extern const struct command convert_command;
extern const struct command repair_command;
extern const struct command merge_command;
extern const struct command trim_command;
extern const struct command collect_command;
extern const struct command save_command;
extern const struct command ps_command;
extern const struct command list_profiles_command;
extern const struct command wpr_profile_command;
extern const struct command events_command;
extern const struct command annotate_command;
extern const struct command modules_command;
extern const struct command symbols_command;

/* Parses what follows the command's name, and prints help or runs the command. */
enum exit_status command_main(const struct command *command, int count, char **words);

void command_print_help(const struct command *command);

/* The option's last value, "" for a flag, or NULL if it was not given. */
const char *option_value(const struct arguments *arguments, const char *name);

/* Every value of an option that can be repeated, in a new array. */
const char **option_values(const struct arguments *arguments, const char *name, size_t *count);

/* Prints what is wrong with `text`, the value of the option `name`, and returns false. */
bool parse_count(const struct arguments *arguments, const char *name, const char *text, uint64_t *value);
/* A count from 1 to INT32_MAX. If the option is not given, `*value` stays as it is. False after a message. */
bool read_positive(const struct arguments *arguments, const char *name, uint32_t *value);

enum exit_status usage_error(const struct arguments *arguments, const char *format, ...) PRINTF_LIKE(2);

/* Prints and destroys the error, if there is one. */
enum exit_status status_of(jst_error *error);

/* Zeroed. Ends the program if memory is short. */
void *allocate(size_t count, size_t size);

#endif
