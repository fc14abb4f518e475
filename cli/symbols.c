#include "session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    {"output", 'o', "DIR", "the folder to write to, as a symbol store; it is created if it is missing"},
    FORCE_OPTION,
    {"json", 0, NULL, "print what was made as JSON"},
    {0},
};

static enum exit_status run(struct arguments *arguments)
{
    const char *folder = option_value(arguments, "output");
    if (!folder || !*folder || strcmp(folder, "-") == 0)
        return usage_error(arguments, "no folder is given; use -o DIR");
    if (arguments->operand_count == 0)
        return usage_error(arguments, "no trace or image is given");
    const char **images = allocate(arguments->operand_count, sizeof *images);
    struct session session = {.arguments = arguments};
    jst_symbols_options symbols = {.size = sizeof symbols,
                                   .images = images,
                                   .json = option_value(arguments, "json"),
                                   .force = option_value(arguments, "force") != NULL};
    size_t trace_count = 0;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (jst_is_image(arguments->operands[i]))
            images[symbols.image_count++] = arguments->operands[i];
        else
            arguments->operands[trace_count++] = arguments->operands[i];
    }
    arguments->operand_count = trace_count;

    enum exit_status status = trace_count > 0 ? session_open(&session, arguments) : EXIT_DONE;
    if (status == EXIT_DONE) {
        char *summary = NULL;
        symbols.trace = session.trace;
        symbols.filter = &session.filter;
        jst_error *error = jst_make_symbols(&symbols, folder, &summary);
        fputs(summary ? summary : "", stdout);
        fflush(stdout);
        jst_text_destroy(summary);
        status = status_of(error);
    }
    free((void *)images);
    return session_close(&session, status);
}

const struct command symbols_command = {
    .name = "symbols",
    .summary = "Makes symbol files for precompiled images, or for those that a trace needs.",
    .usage = "(TRACE | IMAGE | FOLDER)... -o DIR [options]",
    .example = "System.Private.CoreLib.dll -o symbols",
    .groups = {options, filter_options, symbol_options, input_options},
    .run = run,
};
