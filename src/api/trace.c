#include "api/api.h"

static bool report_progress(void *context, struct progress progress)
{
    static const jst_activity activities[] = {[ACTIVITY_READING] = JST_ACTIVITY_READING,
                                              [ACTIVITY_DOWNLOADING] = JST_ACTIVITY_DOWNLOADING,
                                              [ACTIVITY_UNPACKING] = JST_ACTIVITY_UNPACKING};
    const jst_trace *trace = context;
    return trace->progress(trace->progress_context,
                           &(jst_progress){activities[progress.activity], progress.name, progress.done,
                                           progress.total, progress.is_finished});
}

static bool open_trace(jst_trace *trace, const char *const *paths, size_t path_count,
                       const jst_open_options *given, struct error *error)
{
    jst_open_options known;
    if (!api_read_options(&known, sizeof known, given, error))
        return false;
    trace->progress = known.progress;
    trace->progress_context = known.context;
    trace->state = (struct trace){.force = known.force,
                                  .on_progress = known.progress ? report_progress : NULL,
                                  .progress_context = trace};
    struct open_options options = {
        .perf_maps = known.perf_maps,
        .perf_map_count = known.perf_map_count,
        .siblings = known.siblings,
        .live = known.live,
        .symbols = {.uses_files = !known.no_symbols,
                    .uses_usual_servers = known.use_symbol_servers,
                    .paths = known.symbol_paths,
                    .path_count = known.symbol_path_count,
                    .cache = known.symbol_cache,
                    .timeout_seconds = known.symbol_timeout_seconds},
    };
    if (!trace_open(&trace->state, paths, path_count, &options, error))
        return false;
    trace->files = allocate_zeroed(trace->state.recording.files.count, sizeof *trace->files);
    return trace->files != NULL;
}

jst_error *jst_trace_open(const char *const *paths, size_t path_count, const jst_open_options *options,
                          jst_trace **trace)
{
    API_REQUIRE(trace);
    *trace = NULL;
    if (path_count > 0)
        API_REQUIRE(paths);
    struct error error = {0};
    *trace = calloc(1, sizeof **trace);
    bool ok = *trace && open_trace(*trace, paths, path_count, options, &error);
    if (!ok) {
        jst_trace_close(*trace);
        *trace = NULL;
    }
    return api_result(ok, &error);
}

void jst_trace_close(jst_trace *trace)
{
    if (!trace)
        return;
    stack_table_deinit(&trace->resolved);
    trace_deinit(&trace->state);
    free(trace->files);
    free(trace);
}

bool jst_trace_is_live(const jst_trace *trace)
{
    return trace->state.live != NULL;
}

bool jst_trace_is_complete(const jst_trace *trace)
{
    return trace->state.overview.is_complete;
}

const char *jst_trace_get_warning(const jst_trace *trace, size_t index)
{
    return index < trace->state.overview.warnings.count ? trace->state.overview.warnings.items[index] : NULL;
}

const jst_file *jst_trace_get_file(const jst_trace *trace, size_t index)
{
    if (index >= trace->state.overview.files.count)
        return NULL;
    const struct file_overview *file = &trace->state.overview.files.items[index];
    trace->files[index] = (jst_file){file->name,   file->format,      file->size,
                                     file->events, file->events_lost, file->damage_offset};
    return &trace->files[index];
}

double jst_trace_get_seconds(const jst_trace *trace)
{
    return trace->state.overview.seconds;
}
