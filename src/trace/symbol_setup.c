#include "trace/symbol_setup.h"

#include "base/escape.h"
#include "os/places.h"

enum {
    DEFAULT_TIMEOUT_SECONDS = 30
};

static bool warn(void *trace, const char *text)
{
    return trace_warn(trace, "%s", text);
}

static bool report_download(void *context, const char *name, uint64_t received, uint64_t total)
{
    return trace_report_progress(
        context,
        (struct progress){ACTIVITY_DOWNLOADING, printable(name ? name : "").text, received, total, !name});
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

bool trace_prepare_symbols(struct trace *trace, const char *const *paths, size_t path_count,
                           const struct symbol_options *options, struct error *error)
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
        options->timeout_seconds ? options->timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
    trace->uses_symbols = options->uses_files;
    bool ok = true;
    for (size_t i = 0; ok && i < options->path_count; i++)
        ok = finder_add_path(finder, options->paths[i], true, true, error);
    for (size_t i = 0; ok && i < path_count; i++)
        ok = strcmp(paths[i], "-") == 0 || finder_add_neighbours(finder, paths[i]);
    struct buffer storage = {0};
    const char *usual = environment_value("_NT_SYMBOL_PATH", &storage);
    ok = ok && (!usual || finder_add_path(finder, usual, false, options->uses_usual_servers, error));
    storage.size = 0;
    const char *urls = options->uses_usual_servers ? environment_value("DEBUGINFOD_URLS", &storage) : NULL;
    ok = ok && (!urls || finder_add_debuginfod(finder, urls)) && choose_cache(finder, options->cache);
    buffer_deinit(&storage);
    return ok;
}
