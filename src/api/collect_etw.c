/* Records a real-time ETW session: first all of it to a temporary ETL, since a filter needs to know the whole
 * trace, and from there through `trim` to the output. */
#include "api/collection.h"
#include "base/escape.h"
#include "base/text.h"
#include "etl/live_log.h"
#include "os/now.h"
#include "schema/selector.h"
#include "trace/destination.h"
#include "trace/inputs.h"

enum {
    TICK_MS = 100,
    DRAIN_TICKS = 15, /* Windows tells no consumer when a flush has reached it */
    /* The rundown provider's keywords. */
    CODE_KEYWORDS = 0x20038, /* loader, JIT, precompiled methods, IL maps */
    START_RUNDOWN = 0x40,
    END_RUNDOWN = 0x100,
};

struct listener {
    const jst_collect_options *options;
    jst_trim_options trim;
    jst_collect_status *status;
    struct etw_session *session;
    struct etw_progress progress;
    struct live_log log;
    jst_collect_wish wish;
    double started;
};

/* It takes no other provider's events. */
static bool is_kernel_logger(const jst_collect_options *options)
{
    return text_equal_folded(bytes_of(options->etw_session), "NT Kernel Logger");
}

static bool check_options(struct listener *listener, struct error *error)
{
    const jst_collect_options *options = listener->options;
    if (options->profiles || options->providers || options->clr_events || options->clr_level ||
        options->sampling || options->buffer_megabytes || options->stop_provider || options->stop_event ||
        options->stop_fields)
        return error_set(
            error, ERROR_BAD_ARGUMENT,
            "whoever starts an ETW session chooses its providers, sampling and buffers, and it has no "
            "stopping event; --provider selects among its events");
    if (is_kernel_logger(options) && options->rundown > JST_RUNDOWN_NONE)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the NT Kernel Logger takes only the kernel's events, and so no rundown; record the "
                         "runtime's in a second session");
    jst_trim_options *trim = &listener->trim;
    struct selector_list selectors = {0};
    bool ok = api_read_options(trim, sizeof *trim, options->trim, error) &&
              selector_list_parse(&selectors, trim->selectors, trim->selector_count, error);
    selector_list_deinit(&selectors);
    return ok;
}

static jst_trace *create_trace(const jst_collect_options *options)
{
    jst_trace *trace = calloc(1, sizeof *trace);
    if (trace)
        trace->state.force = options->force;
    return trace;
}

/* Before the recording, not after it. */
static bool check_output(const jst_collect_options *options, const char *path, const char *name,
                         const struct etw_description *description, struct error *error)
{
    jst_trace *trace = create_trace(options);
    struct source *empty = trace ? live_log_create_empty(name, description, error) : NULL;
    bool ok = empty && inputs_take(&trace->state, empty, error);
    if (ok) {
        struct destination destination;
        ok = destination_open_for_copy(&destination, &trace->state, path, error);
        destination_close(&destination, false, error);
    }
    jst_trace_close(trace);
    return ok;
}

static void tick(struct listener *listener, int milliseconds)
{
    jst_collect_status *status = listener->status;
    etw_await(listener->session, milliseconds, &listener->progress);
    if (status->phase == JST_PHASE_RECORDING)
        status->seconds = steady_seconds() - listener->started;
    status->events = listener->progress.events;
    status->bytes = listener->progress.bytes;
    status->events_lost = listener->progress.events_lost;
    if (listener->options->progress)
        listener->wish = listener->options->progress(listener->options->context, status);
}

static bool ask_for_rundown(struct listener *listener, jst_rundown when, struct error *error)
{
    jst_rundown chosen = listener->options->rundown;
    if (chosen == JST_RUNDOWN_DEFAULT)
        chosen = is_kernel_logger(listener->options) ? JST_RUNDOWN_NONE : JST_RUNDOWN_BOTH;
    if (chosen != when && chosen != JST_RUNDOWN_BOTH)
        return true;
    return etw_enable_briefly(listener->session, provider_guid(PROVIDER_CLR_RUNDOWN)->bytes,
                              CODE_KEYWORDS | (when == JST_RUNDOWN_START ? START_RUNDOWN : END_RUNDOWN),
                              &listener->status->was_abandoned, error);
}

static jst_stop_cause stop_cause(const struct listener *listener)
{
    double limit = listener->options->seconds;
    return listener->progress.has_ended                      ? JST_STOP_TARGET_EXITED
           : listener->wish != JST_GO_ON                     ? JST_STOP_ASKED
           : limit > 0 && listener->status->seconds >= limit ? JST_STOP_DURATION
                                                             : JST_STOP_NONE;
}

static bool listen_to_session(struct listener *listener, struct error *error)
{
    jst_collect_status *status = listener->status;
    listener->started = steady_seconds();
    if (!etw_start(listener->session, live_log_write, &listener->log))
        return false;
    status->phase = JST_PHASE_RECORDING;
    tick(listener, 0);
    if (!ask_for_rundown(listener, JST_RUNDOWN_START, error))
        return false;
    while ((status->stop_cause = stop_cause(listener)) == JST_STOP_NONE)
        tick(listener, TICK_MS);
    status->phase = JST_PHASE_STOPPING;
    tick(listener, 0);
    struct error refusal; /* what has been recorded is still worth having */
    if (!listener->progress.has_ended && listener->wish != JST_ABANDON) {
        status->was_abandoned |= !ask_for_rundown(listener, JST_RUNDOWN_END, &refusal);
        etw_flush(listener->session);
    }
    for (int i = 0; i < DRAIN_TICKS && !listener->progress.has_ended && listener->wish != JST_ABANDON; i++)
        tick(listener, TICK_MS);
    status->was_abandoned |= listener->wish == JST_ABANDON;
    return true;
}

/* A recording cannot be made again, so filters that turn out to select nothing are dropped. */
static jst_error *write_output(struct listener *listener, jst_trace *trace, bool *has_written)
{
    jst_collect_status *status = listener->status;
    jst_error *failure = jst_trace_trim(trace, &listener->trim, status->path, &status->events);
    if (failure && jst_error_get_code(failure) != JST_ERROR_NOTHING_SELECTED &&
        jst_error_get_code(failure) != JST_ERROR_BAD_ARGUMENT)
        return failure;
    struct error error = {0};
    if (failure) {
        error_set(&error, ERROR_NOTHING_SELECTED, "%s\nThe session was written without the filters.",
                  jst_error_get_message(failure));
        jst_error_destroy(failure);
        jst_merge_options whole = {.size = sizeof whole, .compress = listener->trim.compress};
        if ((failure = jst_trace_merge(trace, &whole, status->path, &status->events)))
            return failure;
    }
    struct file_status file;
    if (path_get_status(status->path, &file) && file.kind == FILE_KIND_REGULAR)
        status->bytes = file.size;
    *has_written = true;
    return api_result(!error.message[0], &error);
}

static jst_trace *open_log(struct listener *listener, struct error *error)
{
    jst_trace *trace = create_trace(listener->options);
    struct source *file = trace ? live_log_finish(&listener->log, &listener->progress, error) : NULL;
    if (file && trace_open_source(&trace->state, file, error))
        return trace;
    jst_trace_close(trace);
    return NULL;
}

jst_error *collect_etw_session(const jst_collect_options *options, const char *path,
                               jst_collection *collection, bool *has_written)
{
    struct error error = {0};
    struct listener listener = {
        .options = options, .status = &collection->status, .log.output.descriptor = NO_FILE};
    escape_text(&collection->name, ESCAPE_TERMINAL, options->etw_session);
    if (path)
        buffer_text(&collection->path, path);
    else
        collection_choose_path(collection, "etl");
    const char *name = collection->status.process_name = buffer_string(&collection->name);
    path = collection->status.path = buffer_string(&collection->path);

    struct etw_description description;
    bool ok = !collection->name.failed && !collection->path.failed && check_options(&listener, &error) &&
              (listener.session = etw_open(options->etw_session, &description, &error)) &&
              check_output(options, path, name, &description, &error) &&
              live_log_init(&listener.log, name, &description, &error) &&
              listen_to_session(&listener, &error);
    bool was_delivered = ok && etw_stop(listener.session, &error);
    etw_close(listener.session);
    /* If the delivery broke off, what came before is kept, and the error says why it is not more. */
    struct error later = {0};
    jst_trace *trace = ok ? open_log(&listener, was_delivered ? &error : &later) : NULL;
    jst_error *failure = trace ? write_output(&listener, trace, has_written) : NULL;
    jst_trace_close(trace);
    live_log_deinit(&listener.log);
    return failure ? failure : api_result(trace && was_delivered, &error);
}
