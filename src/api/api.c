#include "api/api.h"

#include "base/escape.h"

#include <math.h>

enum {
    MAX_OPTIONS_SIZE = 4096
};

struct jst_error {
    struct error error;
};

static const jst_error out_of_memory = {{.kind = ERROR_OUT_OF_MEMORY, .message = "out of memory"}};

const char *jst_version(void)
{
    return JITSTACK_VERSION;
}

jst_error *api_result(bool ok, const struct error *error)
{
    if (ok)
        return NULL;
    jst_error *result = error->kind == ERROR_OUT_OF_MEMORY ? NULL : malloc(sizeof *result);
    if (!result)
        return (jst_error *)&out_of_memory;
    result->error = *error;
    return result;
}

jst_error *api_missing(const char *function, const char *argument)
{
    struct error error = {0};
    return api_result(error_set(&error, ERROR_BAD_ARGUMENT, "%s: `%s` is NULL", function, argument), &error);
}

jst_error_code jst_error_get_code(const jst_error *error)
{
    static const jst_error_code codes[] = {
        [ERROR_OUT_OF_MEMORY] = JST_ERROR_OUT_OF_MEMORY,
        [ERROR_IO] = JST_ERROR_IO,
        [ERROR_NOT_A_TRACE] = JST_ERROR_NOT_A_TRACE,
        [ERROR_UNSUPPORTED] = JST_ERROR_UNSUPPORTED,
        [ERROR_UNRELATED_FILES] = JST_ERROR_UNRELATED_FILES,
        [ERROR_NOTHING_SELECTED] = JST_ERROR_NOTHING_SELECTED,
        [ERROR_BAD_ARGUMENT] = JST_ERROR_BAD_ARGUMENT,
        [ERROR_TARGET] = JST_ERROR_TARGET,
        [ERROR_CANCELLED] = JST_ERROR_CANCELLED,
        [ERROR_PIPE_CLOSED] = JST_ERROR_PIPE_CLOSED,
    };
    return error ? codes[error->error.kind] : JST_ERROR_NONE;
}

const char *jst_error_get_message(const jst_error *error)
{
    return error ? error->error.message : "";
}

const char *jst_error_get_file(const jst_error *error)
{
    return error && error->error.file[0] ? error->error.file : NULL;
}

int64_t jst_error_get_offset(const jst_error *error)
{
    return error ? (int64_t)error->error.offset_plus_one - 1 : -1;
}

void jst_error_destroy(jst_error *error)
{
    if (error != &out_of_memory)
        free(error);
}

void jst_text_destroy(char *text)
{
    free(text);
}

bool api_read_options(void *known, size_t known_size, const void *given, struct error *error)
{
    size_t size = sizeof size;
    memset(known, 0, known_size);
    if (!given)
        return true;
    memcpy(&size, given, sizeof size);
    if (size == 0 || size % sizeof size != 0 || size > MAX_OPTIONS_SIZE)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the size field of an options struct is not set to its size");
    for (size_t i = known_size; i < size; i++)
        if (((const uint8_t *)given)[i] != 0)
            return error_set(error, ERROR_UNSUPPORTED,
                             "an option is set that jitstack " JITSTACK_VERSION " does not know");
    memcpy(known, given, (size_t)min_u64(size, known_size));
    return true;
}

static bool has_process(const struct timeline *timeline, const char *wanted)
{
    /* Any id may turn up on a stack, even one that no record describes. */
    if (*wanted && wanted[strspn(wanted, "0123456789")] == 0)
        return true;
    struct filter alone = {.processes = &wanted, .process_count = 1};
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++)
        if (filter_takes_process(&alone, timeline, i))
            return true;
    return false;
}

bool api_read_filter(const jst_trace *trace, const jst_filter *given, struct filter *filter,
                     struct error *error)
{
    jst_filter known;
    if (!api_read_options(&known, sizeof known, given, error))
        return false;
    if (isnan(known.from_seconds) || isnan(known.to_seconds) || known.from_seconds < 0 ||
        (known.to_seconds != 0 && known.to_seconds <= known.from_seconds))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the time range must start at 0 or later, and end after its start");
    for (size_t i = 0; i < known.process_count; i++)
        if (!has_process(&trace->timeline, known.processes[i]))
            return error_set(error, ERROR_NOTHING_SELECTED,
                             "the trace has no process named \"%s\"; `jitstack info` lists its processes",
                             printable(known.processes[i]).text);
    const struct trace_clock *clock = &trace->recording.clock;
    *filter =
        (struct filter){known.processes, known.process_count, known.threads, known.thread_count, ALL_TIME};
    if (known.from_seconds > 0)
        filter->span.from = clock_ticks_at(clock, known.from_seconds);
    if (known.to_seconds > 0)
        filter->span.until = clock_ticks_at(clock, known.to_seconds);
    return true;
}

bool api_open_output(const jst_trace *trace, struct output *output, const char *path, struct error *error)
{
    return output_open(output, path,
                       (struct output_guard){trace->inputs.items, trace->inputs.count, trace->force}, error);
}

jst_error *api_finish_output(struct output *output, bool ok, struct error *error)
{
    ok = ok && output_commit(output, error);
    output_close(output);
    return api_result(ok, error);
}

bool api_hand_over_text(struct buffer *text, char **receiver)
{
    buffer_string(text);
    bool ok = !text->failed;
    if (!ok || !receiver)
        buffer_deinit(text);
    if (receiver)
        *receiver = ok ? (char *)text->data : NULL;
    return ok;
}

bool api_report_progress(jst_trace *trace, jst_progress progress)
{
    trace->is_cancelled |= trace->progress && !trace->progress(trace->progress_context, &progress);
    return !trace->is_cancelled;
}

bool api_end_work(jst_trace *trace, bool ok, struct error *error)
{
    if (!ok && trace->is_cancelled)
        error_set(error, ERROR_CANCELLED, "cancelled");
    trace->is_cancelled = false;
    return ok && binaries_warn_of_failed_reads(&trace->symbolizer.binaries);
}
