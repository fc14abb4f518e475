#include "api/symbols.h"

#include "api/diagnosis.h"
#include "base/escape.h"
#include "export/modules.h"
#include "metrics/profile_pass.h"
#include "os/places.h"
#include "symbols/module_usage.h"

enum {
    DEFAULT_TIMEOUT_SECONDS = 30
};

static bool warn(void *trace, const char *text)
{
    return add_warning(trace, "%s", text);
}

static bool report_download(void *context, const char *name, uint64_t received, uint64_t total)
{
    return api_report_progress(
        context,
        (jst_progress){JST_ACTIVITY_DOWNLOADING, printable(name ? name : "").text, received, total, !name});
}

static bool choose_cache(struct finder *finder, const char *given)
{
    struct buffer path = {0};
    if (given)
        buffer_text(&path, given);
    else if (finder->servers.list.count > 0 && cache_folder(&path))
        buffer_text(&path, "/symbols");
    bool ok = !path.failed && (path.size == 0 || name_list_add(&finder->texts, buffer_bytes(&path)));
    if (ok && path.size > 0)
        finder->servers.cache = *vector_last(&finder->texts.names);
    /* With no server to stand for, it is a store like any other. */
    ok = ok && (!given || finder->servers.list.count > 0 || name_list_add(&finder->folders, bytes_of(given)));
    buffer_deinit(&path);
    return ok;
}

bool api_prepare_symbols(jst_trace *trace, const char *const *paths, size_t path_count,
                         const jst_open_options *options, struct error *error)
{
    struct finder *finder = &trace->symbolizer.finder;
    symbolizer_init(&trace->symbolizer, (struct warner){warn, trace});
    trace->line_files.binaries = &trace->symbolizer.binaries;
    trace->detail_finder =
        (struct detail_finder){.symbolizer = &trace->symbolizer, .line_files = &trace->line_files};
    finder->archives = &trace->archives;
    finder->servers.progress = report_download;
    finder->servers.context = trace;
    finder->servers.client.timeout_seconds =
        options->symbol_timeout_seconds ? options->symbol_timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
    trace->uses_symbols = !options->no_symbols;
    bool ok = true;
    for (size_t i = 0; ok && i < options->symbol_path_count; i++)
        ok = finder_add_path(finder, options->symbol_paths[i], true, true, error);
    for (size_t i = 0; ok && i < path_count; i++)
        ok = strcmp(paths[i], "-") == 0 || finder_add_neighbours(finder, paths[i]);
    struct buffer storage = {0};
    const char *usual = environment_value("_NT_SYMBOL_PATH", &storage);
    ok = ok && (!usual || finder_add_path(finder, usual, false, options->use_symbol_servers, error)) &&
         choose_cache(finder, options->symbol_cache);
    buffer_deinit(&storage);
    return ok;
}

bool api_list_modules(jst_trace *trace, const jst_filter *filter, struct module_list *list,
                      struct error *error)
{
    struct filter known;
    struct selector_list all = {0};
    struct stack_table stacks = {.timeline = &trace->timeline};
    struct profile profiles[] = {{.stacks = &stacks, .metric = &events_metric.info},
                                 {.stacks = &stacks, .metric = &samples_metric.info}};
    bool ok = api_settle(trace, error) && api_read_filter(trace, filter, &known, error) &&
              fill_profiles(profiles, COUNT_OF(profiles), &trace->stack_source, &known, &all, error) &&
              list_used_modules(&trace->symbolizer, &profiles[0], &profiles[1], list);
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        profile_deinit(&profiles[i]);
    stack_table_deinit(&stacks);
    return ok;
}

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
    struct module_list list = {0};
    struct output output = {.descriptor = -1};
    bool ok = api_read_options(&known, sizeof known, options, &error) &&
              api_list_modules(trace, known.filter, &list, &error) &&
              api_open_output(trace, &output, path, &error);
    if (ok) {
        narrow(&list, &known);
        write_modules(&output.pending, &trace->timeline, &list, &trace->evidence.converter, known.json);
    }
    module_list_deinit(&list);
    return api_finish_output(&output, api_end_work(trace, ok, &error), &error);
}
