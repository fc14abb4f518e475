#include "session.h"

#include <string.h>

static const struct option_spec options[] = {
    {"need-symbols", 0, NULL, "only modules with unnamed frames that a symbol file could name"},
    {"kind", 0, "KINDS", "only these kinds of module, separated by commas: native, il, ngen, readytorun"},
    {"json", 0, NULL, "write JSON"},
    {0},
};

static bool read_kinds(const struct arguments *arguments, unsigned *kinds)
{
    static const struct {
        const char *name;
        jst_module_kind kind;
    } known[] = {{"native", JST_MODULE_NATIVE},
                 {"il", JST_MODULE_IL},
                 {"ngen", JST_MODULE_NGEN},
                 {"readytorun", JST_MODULE_READYTORUN},
                 {NULL, 0}};
    for (const char *at = option_value(arguments, "kind"); at;
         at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        size_t size = strcspn(at, ",");
        size_t i = 0;
        while (known[i].name && !(strlen(known[i].name) == size && strncmp(at, known[i].name, size) == 0))
            i++;
        if (!known[i].name) {
            usage_error(arguments, "unknown kind \"%.*s\"; choose from native, il, ngen and readytorun",
                        (int)size, at);
            return false;
        }
        *kinds |= known[i].kind;
    }
    return true;
}

static enum exit_status run(struct arguments *arguments)
{
    struct session session;
    jst_modules_options modules = {
        .size = sizeof modules,
        .filter = &session.filter,
        .need_symbols = option_value(arguments, "need-symbols"),
        .json = option_value(arguments, "json"),
    };
    if (!read_kinds(arguments, &modules.kinds))
        return EXIT_USAGE;
    enum exit_status status = session_open(&session, arguments);
    if (status == EXIT_DONE)
        status = status_of(jst_trace_write_modules(session.trace, &modules, "-"));
    return session_close(&session, status);
}

const struct command modules_command = {
    .name = "modules",
    .summary = "Lists the modules on stacks, and which still need symbols.",
    .usage = "TRACE... [options]",
    .example = "app.etl --need-symbols --kind ngen,readytorun",
    .groups = {options, filter_options, symbol_options, input_options},
    .run = run,
};
