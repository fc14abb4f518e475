#include "api/diagnosis.h"
#include "api/inputs.h"
#include "api/symbols.h"
#include "base/escape.h"
#include "evidence/gather.h"
#include "evidence/perf_map.h"

static bool add_perf_map(jst_trace *trace, const char *path, struct error *error)
{
    struct buffer text = {0};
    uint64_t bad_lines = 0;
    bool ok =
        inputs_read_text(trace, path, &text, error) &&
        perf_map_add(&trace->evidence, path, buffer_string(&text), &bad_lines, error) &&
        (bad_lines == 0 || add_warning(trace, "%s: skipped %s line%s not of the form START SIZE NAME",
                                       printable(path).text, grouped(bad_lines).text, plural(bad_lines)));
    buffer_deinit(&text);
    return ok;
}

static bool report_reading(void *context, uint64_t done, uint64_t total, bool is_finished)
{
    jst_trace *trace = context;
    struct printable name = printable(path_base_name(trace->recording.files.items[0].name));
    return api_report_progress(trace,
                               (jst_progress){JST_ACTIVITY_READING, name.text, done, total, is_finished});
}

static bool learn_from_event(void *context, const struct event *event)
{
    jst_trace *trace = context;
    return stack_source_add_event(&trace->stack_source, event) && evidence_add_event(&trace->evidence, event);
}

static bool prepare_first_pass(jst_trace *trace, struct error *error)
{
    if (!evidence_init(&trace->evidence, &trace->recording, &trace->timeline, error))
        return false;
    stack_source_init(&trace->stack_source, &trace->evidence);
    return true;
}

bool api_learn_code(jst_trace *trace, const jst_open_options *options, struct error *error)
{
    trace->recording.watcher = (struct pass_watcher){report_reading, trace};
    if (!prepare_first_pass(trace, error) ||
        !recording_read(&trace->recording, GATHERING_OPTIONS, learn_from_event, trace, error) ||
        !stack_source_seal(&trace->stack_source) || !evidence_end_events(&trace->evidence))
        return false;
    for (size_t i = 0; options && i < options->perf_map_count; i++)
        if (!add_perf_map(trace, options->perf_maps[i], error))
            return false;
    if (!evidence_seal(&trace->evidence, error))
        return false;
    return symbolizer_attach(&trace->symbolizer, &trace->evidence, trace->uses_symbols) && diagnose(trace) &&
           inputs_warn_of_archives(trace);
}

bool api_settle(jst_trace *trace, struct error *error)
{
    struct source *live = trace->live;
    if (!live)
        return true;
    if (trace->recording.has_read_live)
        return error_set(error, ERROR_BAD_ARGUMENT, "a live stream can be read only once");
    trace->live = NULL;
    stack_source_deinit(&trace->stack_source);
    evidence_deinit(&trace->evidence);
    trace->evidence = (struct evidence){0};
    recording_deinit(&trace->recording);
    struct source *copy = source_spool(live, error);
    return copy && inputs_take(trace, copy, error) && api_learn_code(trace, NULL, error);
}

bool api_settle_for(jst_trace *trace, const jst_filter *filter, struct error *error)
{
    jst_filter known;
    if (!api_read_options(&known, sizeof known, filter, error))
        return false;
    bool needs_timeline = trace->recording.has_read_live;
    for (size_t i = 0; i < known.process_count; i++)
        needs_timeline |= known.processes[i][strspn(known.processes[i], "0123456789")] != 0;
    return !needs_timeline || api_settle(trace, error);
}

bool api_end_pass(jst_trace *trace)
{
    return !trace->live || diagnose(trace);
}

static bool open_trace(jst_trace *trace, const char *const *paths, size_t path_count,
                       const jst_open_options *given, struct error *error)
{
    jst_open_options options;
    if (!api_read_options(&options, sizeof options, given, error))
        return false;
    if (path_count == 0)
        return error_set(error, ERROR_BAD_ARGUMENT, "no trace is given");
    trace->force = options.force;
    trace->progress = options.progress;
    trace->progress_context = options.context;
    if (!api_prepare_symbols(trace, paths, path_count, &options, error))
        return false;
    bool may_be_live = options.live && path_count == 1 && options.perf_map_count == 0;
    for (size_t i = 0; i < path_count; i++)
        if (!(may_be_live ? inputs_add_live : inputs_add)(trace, paths[i], error))
            return false;
    if (trace->live)
        return prepare_first_pass(trace, error);
    for (size_t i = 0; options.siblings && i < path_count; i++)
        if (!inputs_add_siblings(trace, paths[i], error))
            return false;
    return api_learn_code(trace, &options, error);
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
    vector_free(&trace->overview.files);
    vector_free(&trace->overview.warnings);
    vector_free(&trace->overview.metrics);
    arena_deinit(&trace->texts);
    detail_finder_deinit(&trace->detail_finder);
    stack_table_deinit(&trace->resolved);
    vector_free(&trace->files);
    line_files_deinit(&trace->line_files);
    symbolizer_deinit(&trace->symbolizer);
    stack_source_deinit(&trace->stack_source);
    evidence_deinit(&trace->evidence);
    timeline_deinit(&trace->timeline);
    recording_deinit(&trace->recording);
    vector_free(&trace->inputs);
    buffer_deinit(&trace->archive_warnings);
    source_list_deinit(&trace->traces);
    source_list_deinit(&trace->archives);
    source_destroy(trace->live);
    free(trace);
}

bool jst_trace_is_live(const jst_trace *trace)
{
    return trace->live != NULL;
}

bool jst_trace_is_complete(const jst_trace *trace)
{
    return trace->overview.is_complete;
}

const char *jst_trace_get_warning(const jst_trace *trace, size_t index)
{
    return index < trace->overview.warnings.count ? trace->overview.warnings.items[index] : NULL;
}

const jst_file *jst_trace_get_file(const jst_trace *trace, size_t index)
{
    return index < trace->files.count ? &trace->files.items[index] : NULL;
}

double jst_trace_get_seconds(const jst_trace *trace)
{
    return trace->overview.seconds;
}
