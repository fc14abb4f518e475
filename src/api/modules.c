#include "export/modules.h"
#include "api/api.h"
#include "symbols/module_usage.h"
#include "trace/modules.h"

static void narrow(struct module_list *list, const jst_modules_options *options)
{
    static const char *const kinds[] = {"native", "il", "ngen", "readytorun"}; /* by bit */
    size_t kept = 0;
    for (size_t i = 0; i < list->modules.count; i++) {
        struct listed_module *module = &list->modules.items[i];
        bool is_of_kind = options->kinds == 0;
        for (size_t bit = 0; bit < COUNT_OF(kinds); bit++)
            is_of_kind |= options->kinds >> bit & 1 && strcmp(module->kind, kinds[bit]) == 0;
        if (is_of_kind && (!options->need_symbols || needs_symbols(module)))
            list->modules.items[kept++] = *module;
        else
            vector_free(&module->uses);
    }
    list->modules.count = kept;
}

jst_error *jst_trace_write_modules(jst_trace *trace, const jst_modules_options *options, const char *path)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct error error = {0};
    jst_modules_options known;
    struct filter_choice filter;
    struct module_list list = {0};
    struct output output = {.descriptor = -1};
    bool ok = api_read_options(&known, sizeof known, options, &error) &&
              api_read_filter(known.filter, &filter, &error) &&
              trace_list_modules(&trace->state, &filter, &list, &error) &&
              trace_open_output(&trace->state, &output, path, &error);
    if (ok) {
        narrow(&list, &known);
        write_modules(&output.pending, &trace->state.timeline, &list, &trace->state.evidence.converter,
                      known.json);
    }
    module_list_deinit(&list);
    return api_finish_output(&output, trace_end_work(&trace->state, ok, &error), &error);
}
