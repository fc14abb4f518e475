#include "collect/from_etw.h"

#include "base/escape.h"
#include "base/text.h"
#include "etl/live_log.h"
#include "os/now.h"
#include "schema/selector.h"
#include "trace/destination.h"
#include "trace/inputs.h"
#include "trace/opening.h"

enum {
    TICK_MS = 100,
    DRAIN_TICKS = 15, /* Windows tells no consumer when a flush has reached it */
    /* The rundown provider's keywords. */
    CODE_KEYWORDS = 0x20038, /* loader, JIT, precompiled methods, IL maps */
    START_RUNDOWN = 0x40,
    END_RUNDOWN = 0x100,
};

struct listener {
    const struct etw_options *options;
    struct collection *result;
    struct collect_status *status;
    struct etw_session *session;
    struct etw_progress progress;
    struct live_log log;
    enum stop_request request;
    double started;
};

/* The kernel logger takes no other provider's events. */
static bool is_kernel_logger(const struct etw_options *options)
{
    return text_equal_folded(bytes_of(options->session), "NT Kernel Logger");
}

static bool check_options(const struct etw_options *options, struct error *error)
{
    if (is_kernel_logger(options) && options->rundown > 0)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the NT Kernel Logger takes only the kernel's events, and so no rundown; record the "
                         "runtime's in a second session");
    struct selector_list selectors = {0};
    bool ok = selector_list_parse(&selectors, options->trim.selectors, options->trim.selector_count, error);
    selector_list_deinit(&selectors);
    return ok;
}

/* A path that cannot be written must be refused before the recording, which cannot be made again. */
static bool check_output(const struct collection *collection, const struct etw_description *description,
                         struct error *error)
{
    struct trace trace = {.force = collection->force};
    struct source *empty = live_log_create_empty(collection->status.process_name, description, error);
    bool ok = empty && inputs_take(&trace, empty, error);
    if (ok) {
        struct destination destination;
        ok = destination_open_for_copy(&destination, &trace, collection->status.path, error);
        destination_close(&destination, false, error);
    }
    trace_deinit(&trace);
    return ok;
}

static void tick(struct listener *listener, int milliseconds)
{
    struct collect_status *status = listener->status;
    etw_await(listener->session, milliseconds, &listener->progress);
    if (status->phase == PHASE_RECORDING)
        status->seconds = steady_seconds() - listener->started;
    status->events = listener->progress.events;
    status->bytes = listener->progress.bytes;
    status->events_lost = listener->progress.events_lost;
    listener->request = listener->result->on_progress(listener->result->context, status).request;
}

static bool ask_for_rundown(struct listener *listener, enum rundown_times when, struct error *error)
{
    int chosen = listener->options->rundown;
    if (chosen == NOT_CHOSEN)
        chosen = is_kernel_logger(listener->options) ? 0 : RUNDOWN_AT_START | RUNDOWN_AT_END;
    if (!(chosen & (int)when))
        return true;
    return etw_enable_briefly(listener->session, provider_guid(PROVIDER_CLR_RUNDOWN)->bytes,
                              CODE_KEYWORDS | (when == RUNDOWN_AT_START ? START_RUNDOWN : END_RUNDOWN),
                              &listener->status->was_abandoned, error);
}

static enum stop_cause stop_cause(const struct listener *listener)
{
    double limit = listener->result->seconds;
    return listener->progress.has_ended                      ? STOP_TARGET_EXITED
           : listener->request != REQUEST_NONE               ? STOP_ASKED
           : limit > 0 && listener->status->seconds >= limit ? STOP_DURATION
                                                             : STOP_NONE;
}

static bool listen_to_session(struct listener *listener, struct error *error)
{
    struct collect_status *status = listener->status;
    listener->started = steady_seconds();
    if (!etw_start(listener->session, live_log_write, &listener->log))
        return false;
    status->phase = PHASE_RECORDING;
    tick(listener, 0);
    if (!ask_for_rundown(listener, RUNDOWN_AT_START, error))
        return false;
    while ((status->stop_cause = stop_cause(listener)) == STOP_NONE)
        tick(listener, TICK_MS);
    status->phase = PHASE_STOPPING;
    tick(listener, 0);
    struct error refusal; /* what has been recorded is still worth having */
    if (!listener->progress.has_ended && listener->request != REQUEST_ABANDON) {
        status->was_abandoned |= !ask_for_rundown(listener, RUNDOWN_AT_END, &refusal);
        etw_flush(listener->session);
    }
    for (int i = 0; i < DRAIN_TICKS && !listener->progress.has_ended && listener->request != REQUEST_ABANDON;
         i++)
        tick(listener, TICK_MS);
    status->was_abandoned |= listener->request == REQUEST_ABANDON;
    return true;
}

/* A recording cannot be made again, so filters that turn out to select nothing are dropped. */
static bool write_output(struct listener *listener, struct trace *trace, struct error *error)
{
    struct collect_status *status = listener->status;
    const struct copy_options *trim = &listener->options->trim;
    struct error refusal = {0};
    bool is_trimmed = copy_trace(trace, trim, status->path, &status->events, &refusal);
    if (!is_trimmed) {
        if (refusal.kind != ERROR_NOTHING_SELECTED && refusal.kind != ERROR_BAD_ARGUMENT) {
            *error = refusal;
            return false;
        }
        if (!copy_trace(trace, &(struct copy_options){.compress = trim->compress}, status->path,
                        &status->events, error))
            return false;
    }
    struct file_status file;
    if (path_get_status(status->path, &file) && file.kind == FILE_KIND_REGULAR)
        status->bytes = file.size;
    listener->result->has_written = true;
    return is_trimmed || error_set(error, ERROR_NOTHING_SELECTED,
                                   "%s\nThe session was written without the filters.", refusal.message);
}

/* If the delivery broke off, what came before is kept, and the error says why it is not more. */
static bool finish_output(struct listener *listener, bool was_delivered, struct error *error)
{
    struct trace trace = {.force = listener->result->force};
    struct error later = {0};
    struct source *file = live_log_finish(&listener->log, &listener->progress, &later);
    bool is_open = file && trace_open_source(&trace, file, &later);
    bool ok = is_open && write_output(listener, &trace, &later);
    if (!ok && (is_open || was_delivered))
        *error = later;
    trace_deinit(&trace);
    return ok && was_delivered;
}

bool collect_from_etw(struct collection *collection, const struct etw_options *options, const char *path,
                      struct error *error)
{
    struct listener listener = {.options = options,
                                .result = collection,
                                .status = &collection->status,
                                .log.output.descriptor = NO_FILE};
    escape_text(&collection->name, ESCAPE_TERMINAL, options->session);
    if (!collection_set_path(collection, path, "etl") || collection->name.failed)
        return false;
    const char *name = collection->status.process_name = buffer_string(&collection->name);
    collection->status.path = buffer_string(&collection->path);

    struct etw_description description;
    bool ok = check_options(options, error) &&
              (listener.session = etw_open(options->session, &description, error)) &&
              check_output(collection, &description, error) &&
              live_log_init(&listener.log, name, &description, error) && listen_to_session(&listener, error);
    bool was_delivered = ok && etw_stop(listener.session, error);
    etw_close(listener.session);
    ok = ok && finish_output(&listener, was_delivered, error);
    live_log_deinit(&listener.log);
    return ok;
}
