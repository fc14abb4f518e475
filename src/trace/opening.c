#include "trace/opening.h"

#include "base/escape.h"
#include "evidence/gather.h"
#include "evidence/same_process.h"
#include "os/folder.h"
#include "trace/borrowed_names.h"
#include "trace/code_file_search.h"
#include "trace/code_files.h"
#include "trace/diagnosis.h"
#include "trace/folder_inputs.h"
#include "trace/inputs.h"
#include "trace/perf_warnings.h"

static bool report_reading(void *context, uint64_t done, uint64_t total, bool is_finished)
{
    struct trace *trace = context;
    struct printable name = printable(path_base_name(trace->recording.files.items[0].name));
    return trace_report_progress(trace,
                                 (struct progress){ACTIVITY_READING, name.text, done, total, is_finished});
}

static bool learn_from_event(void *context, const struct event *event)
{
    struct trace *trace = context;
    return stack_source_add_event(&trace->stack_source, event) && evidence_add_event(&trace->evidence, event);
}

static bool prepare_first_pass(struct trace *trace, struct error *error)
{
    if (!evidence_init(&trace->evidence, &trace->recording, &trace->timeline, error))
        return false;
    stack_source_init(&trace->stack_source, &trace->evidence);
    return true;
}

static bool read_events(struct trace *trace, struct error *error)
{
    return prepare_first_pass(trace, error) &&
           recording_read(&trace->recording, GATHERING_OPTIONS, learn_from_event, trace, error);
}

static void forget_events(struct trace *trace)
{
    stack_source_deinit(&trace->stack_source);
    evidence_deinit(&trace->evidence);
    timeline_deinit(&trace->timeline);
    trace->stack_source = (struct stack_source){0};
    trace->evidence = (struct evidence){0};
    trace->timeline = (struct timeline){0};
}

/* The events are read again if a process gets another id. */
static bool keep_processes_apart(struct trace *trace, struct error *error)
{
    bool has_renumbered = false;
    if (!tell_processes_apart(&trace->evidence, &has_renumbered, error))
        return false;
    if (has_renumbered)
        forget_events(trace);
    return !has_renumbered || read_events(trace, error);
}

static bool read_first_pass(struct trace *trace, const struct open_options *options, struct error *error)
{
    trace->recording.watcher = (struct pass_watcher){report_reading, trace};
    size_t file_count = trace->recording.files.count;
    if (!read_events(trace, error) || !move_strangers_to_lenders(trace, error))
        return false;
    if (trace->recording.files.count != file_count) {
        forget_events(trace);
        if (!read_events(trace, error))
            return false;
    }
    if (!keep_processes_apart(trace, error))
        return false;
    if (!stack_source_seal(&trace->stack_source) || !evidence_end_events(&trace->evidence))
        return false;
    for (size_t i = 0; i < options->perf_map_count; i++)
        if (!code_files_add(trace, options->perf_maps[i], error))
            return false;
    if ((trace->uses_symbols && !find_code_files(trace, error)) || !borrow_names(trace, error))
        return false;
    if (!evidence_seal(&trace->evidence, error))
        return false;
    return symbolizer_attach(&trace->symbolizer, &trace->evidence, trace->uses_symbols) && diagnose(trace) &&
           inputs_warn_of_archives(trace) && warn_of_perf_files(trace, error);
}

bool trace_open_source(struct trace *trace, struct source *source, struct error *error)
{
    return inputs_take(trace, source, error) && read_first_pass(trace, &(struct open_options){0}, error);
}

bool trace_need_timeline(struct trace *trace, struct error *error)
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
    return copy && trace_open_source(trace, copy, error);
}

bool trace_end_pass(struct trace *trace)
{
    return !trace->live || diagnose(trace);
}

bool trace_open(struct trace *trace, const char *const *paths, size_t path_count,
                const struct open_options *options, struct error *error)
{
    if (path_count == 0)
        return error_set(error, ERROR_BAD_ARGUMENT, "no trace is given");
    if (!trace_prepare_symbols(trace, paths, path_count, &options->symbols, error))
        return false;
    bool may_be_live = options->live && path_count == 1 && options->perf_map_count == 0;
    bool has_folder = false;
    for (size_t i = 0; i < path_count; i++) {
        bool is_folder = strcmp(paths[i], "-") != 0 && path_is_folder(paths[i]);
        has_folder |= is_folder;
        if (!(is_folder     ? folder_inputs_add
              : may_be_live ? inputs_add_live
                            : inputs_add)(trace, paths[i], error))
            return false;
    }
    if (trace->live)
        return prepare_first_pass(trace, error);
    for (size_t i = 0; options->siblings && i < path_count; i++)
        if (!inputs_add_siblings(trace, paths[i], error))
            return false;
    trace->recording.watcher = (struct pass_watcher){report_reading, trace};
    return (!has_folder || folder_inputs_finish(trace, error)) && read_first_pass(trace, options, error);
}
