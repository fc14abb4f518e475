#include "command.h"

#include "host.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTIONS = 64,
    FIRST_LONG_ID = 256,
};

static const struct option_spec help_option = {"help", 'h', NULL, "show this help"};

struct option_table {
    const struct command *command;
    const struct option_spec *specs[MAX_OPTIONS];
    struct option long_options[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
    size_t count;
};

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory) {
        print_error("out of memory");
        exit(EXIT_FAILED);
    }
    return memory;
}

static bool has_optional_value(const struct command *command, const char *name)
{
    for (const char *const *known = command->optional_values; *known; known++)
        if (strcmp(*known, name) == 0)
            return true;
    return false;
}

static void add_option(struct option_table *table, const struct option_spec *spec)
{
    if (table->count == MAX_OPTIONS)
        abort();
    table->specs[table->count] = spec;
    int kind = has_optional_value(table->command, spec->name) ? optional_argument : required_argument;
    table->long_options[table->count] = (struct option){spec->name, spec->value ? kind : no_argument, NULL,
                                                        FIRST_LONG_ID + (int)table->count};
    table->count++;
    char *end = table->letters + strlen(table->letters);
    end[0] = spec->letter;
    end[1] = spec->letter && spec->value ? ':' : 0;
}

static void fill_table(const struct command *command, struct option_table *table)
{
    /* '-' returns operands in their place whatever POSIXLY_CORRECT says; ':' leaves the messages to us. */
    *table = (struct option_table){.command = command, .letters = "-:"};
    for (size_t group = 0; group < MAX_OPTION_GROUPS && command->groups[group]; group++)
        for (const struct option_spec *spec = command->groups[group]; spec->name; spec++)
            add_option(table, spec);
    add_option(table, &help_option);
}

void command_print_help(const struct command *command)
{
    struct option_table table;
    fill_table(command, &table);
    printf("Usage: jitstack %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->summary);
    for (size_t i = 0; i < table.count; i++) {
        const struct option_spec *spec = table.specs[i];
        if (!spec->help)
            continue;
        int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
        width += printf("--%s %s", spec->name, spec->value ? spec->value : "");
        printf("%*s%s\n", width < 27 ? 28 - width : 2, "", spec->help);
    }
    printf("\nExample:\n  jitstack %s %s\n", command->name, command->example);
}

enum exit_status usage_error(const struct arguments *arguments, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_error_from(format, values);
    va_end(values);
    fprintf(stderr, "Usage: jitstack %s %s\nTry `jitstack %s --help`.\n", arguments->command->name,
            arguments->command->usage, arguments->command->name);
    return EXIT_USAGE;
}

enum exit_status status_of(jst_error *error)
{
    if (!error)
        return EXIT_DONE;
    if (jst_error_get_code(error) != JST_ERROR_PIPE_CLOSED) /* as quiet as SIGPIPE, which Windows lacks */
        print_error("%s", jst_error_get_message(error));
    enum exit_status status = jst_error_get_code(error) == JST_ERROR_BAD_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
    jst_error_destroy(error);
    return status;
}

/* NULL for an unknown option. An abbreviation is unknown too: a later option could make it ambiguous. */
static const struct option_spec *spec_for(const struct option_table *table, int id, const char *word)
{
    if (id >= FIRST_LONG_ID) {
        const struct option_spec *spec = table->specs[id - FIRST_LONG_ID];
        return strcspn(word + 2, "=") == strlen(spec->name) ? spec : NULL;
    }
    for (size_t i = 0; i < table->count; i++)
        if (table->specs[i]->letter == id)
            return table->specs[i];
    return NULL;
}

/* dotnet-trace also takes --name:VALUE, -n:VALUE and -n=VALUE. This rewrites them for getopt. */
static void respell_value(const struct option_spec *spec, char *word)
{
    size_t size = strcspn(word, ":=");
    if (!spec->value || word[0] != '-' || !word[size] || !word[size + 1])
        return;
    if (word[1] == '-' && size == strlen(spec->name) + 2 && strncmp(word + 2, spec->name, size - 2) == 0)
        word[size] = '=';
    else if (size == 2 && word[1] == spec->letter)
        memmove(word + 2, word + 3, strlen(word + 2));
}

static void respell_values(const struct option_table *table, int count, char **words)
{
    for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        for (size_t k = 0; k < table->count; k++)
            respell_value(table->specs[k], words[i]);
}

static const char *take_value(const struct option_spec *spec, int count, char **words)
{
    if (!spec->value || optarg)
        return spec->value ? optarg : "";
    return optind < count && words[optind][0] != '-' ? words[optind++] : "true";
}

/* The array doubles whenever its count reaches a power of two. */
static void add_operand(void *context, const char *word)
{
    struct arguments *arguments = context;
    size_t count = arguments->operand_count++;
    if ((count & (count - 1)) == 0) {
        const char **grown = allocate(2 * count + 1, sizeof *grown);
        memcpy((void *)grown, (const void *)arguments->operands, count * sizeof *grown);
        free((void *)arguments->operands);
        arguments->operands = grown;
    }
    arguments->operands[count] = word;
}

static enum exit_status parse(struct arguments *arguments, int count, char **words)
{
    struct option_table table;
    fill_table(arguments->command, &table);
    respell_values(&table, count, words);
    for (int at = optind, id; (id = getopt_long(count, words, table.letters, table.long_options, NULL)) != -1;
         at = optind) {
        const struct option_spec *spec = spec_for(&table, id, words[at]);
        if (id == 1)
            host_expand(optarg, add_operand, arguments);
        else if (id == ':')
            return usage_error(arguments, "%s needs a value", words[at]);
        else if (!spec)
            return usage_error(arguments, "unknown option %s", words[at]);
        else
            arguments->options[arguments->option_count++] =
                (struct given_option){spec, take_value(spec, count, words)};
    }
    while (optind < count)
        add_operand(arguments, words[optind++]);
    return EXIT_DONE;
}

enum exit_status command_main(const struct command *command, int count, char **words)
{
    size_t letters = 0; /* each can be an option */
    for (int i = 0; i < count; i++)
        letters += strlen(words[i]);
    struct arguments arguments = {
        .command = command,
        .options = allocate(letters, sizeof(struct given_option)),
        .operands = allocate(0, sizeof(const char *)),
    };
    enum exit_status status = parse(&arguments, count, words);
    if (status == EXIT_DONE && option_value(&arguments, help_option.name))
        command_print_help(command);
    else if (status == EXIT_DONE)
        status = command->run(&arguments);
    free(arguments.options);
    free((void *)arguments.operands);
    return status;
}

const char *option_value(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->option_count; i-- > 0;)
        if (strcmp(arguments->options[i].spec->name, name) == 0)
            return arguments->options[i].value;
    return NULL;
}

const char **option_values(const struct arguments *arguments, const char *name, size_t *count)
{
    const char **values = allocate(arguments->option_count, sizeof *values);
    *count = 0;
    for (size_t i = 0; i < arguments->option_count; i++)
        if (strcmp(arguments->options[i].spec->name, name) == 0)
            values[(*count)++] = arguments->options[i].value;
    return values;
}

bool parse_count(const struct arguments *arguments, const char *name, const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (*text >= '0' && *text <= '9' && *end == 0 && errno == 0)
        return true;
    usage_error(arguments, "--%s needs a whole number, not \"%s\"", name, text);
    return false;
}

bool read_positive(const struct arguments *arguments, const char *name, uint32_t *value)
{
    const char *text = option_value(arguments, name);
    uint64_t number = *value;
    if (text && !parse_count(arguments, name, text, &number))
        return false;
    *value = (uint32_t)number;
    if (!text || (number > 0 && number <= INT32_MAX))
        return true;
    usage_error(arguments, "--%s is out of range: %s", name, text);
    return false;
}
