#include "trace/trace.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_COMPARED_WARNINGS = 1000
};

void trace_deinit(struct trace *trace)
{
    vector_free(&trace->overview.files);
    vector_free(&trace->overview.warnings);
    vector_free(&trace->overview.metrics);
    arena_deinit(&trace->texts);
    detail_finder_deinit(&trace->detail_finder);
    line_files_deinit(&trace->line_files);
    symbolizer_deinit(&trace->symbolizer);
    stack_source_deinit(&trace->stack_source);
    evidence_deinit(&trace->evidence);
    timeline_deinit(&trace->timeline);
    recording_deinit(&trace->recording);
    vector_free(&trace->lenders);
    vector_free(&trace->inputs);
    buffer_deinit(&trace->archive_warnings);
    source_list_deinit(&trace->parts);
    source_list_deinit(&trace->traces);
    source_list_deinit(&trace->archives);
    source_destroy(trace->live);
}

const char *trace_keep_text(struct trace *trace, const char *text)
{
    struct buffer valid = {0};
    text_to_utf8(&trace->evidence.converter, ENCODING_UTF8, bytes_of(text), &valid);
    const char *kept = valid.failed ? NULL : arena_copy(&trace->texts, valid.data, valid.size);
    buffer_deinit(&valid);
    return kept;
}

bool trace_warn(struct trace *trace, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (size_t i = 0;
         trace->overview.warnings.count < MAX_COMPARED_WARNINGS && i < trace->overview.warnings.count; i++)
        if (strcmp(trace->overview.warnings.items[i], text) == 0) /* work that is done again meets it again */
            return true;
    const char *kept = trace_keep_text(trace, text);
    return kept && vector_push(&trace->overview.warnings, kept);
}

bool trace_open_output(const struct trace *trace, struct output *output, const char *path,
                       struct error *error)
{
    return output_open(output, path,
                       (struct output_guard){.inputs = trace->inputs.items,
                                             .input_count = trace->inputs.count,
                                             .force = trace->force},
                       error);
}

bool trace_gather_wanted_addresses(struct trace *trace, struct error *error)
{
    struct unnamed_addresses *unnamed = &trace->symbolizer.unnamed;
    return unnamed->is_wanted && unnamed_addresses_gather(unnamed, &trace->evidence, error);
}

bool trace_report_progress(struct trace *trace, struct progress progress)
{
    trace->is_cancelled |= trace->on_progress && !trace->on_progress(trace->progress_context, progress);
    return !trace->is_cancelled;
}

bool trace_end_work(struct trace *trace, bool ok, struct error *error)
{
    if (!ok && trace->is_cancelled)
        error_set(error, ERROR_CANCELLED, "cancelled");
    trace->is_cancelled = false;
    return ok && binaries_warn_of_failed_reads(&trace->symbolizer.binaries);
}
