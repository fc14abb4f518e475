#include "api/collection.h"
#include "api/inputs.h"
#include "base/escape.h"
#include "collect/recorder.h"
#include "collect/run_notes.h"
#include "os/channel.h"
#include "rewrite/repair.h"

#include <errno.h>

enum {
    STALLED_READER_SECONDS = 3,
    EXIT_STATUS_SECONDS = 1,
};

struct collector {
    jst_collect_options options;
    jst_collection *result;
    struct collect_plan plan;
    struct stop_rule stop_rule;
    struct journal journal;
    struct recorder recorder;
};

static void update_status(struct collector *collector)
{
    static const jst_collect_phase phases[] = {[PHASE_WAITING] = JST_PHASE_WAITING,
                                               [PHASE_STARTING] = JST_PHASE_WAITING,
                                               [PHASE_RECORDING] = JST_PHASE_RECORDING,
                                               [PHASE_STOPPING] = JST_PHASE_STOPPING};
    static const jst_stop_cause causes[] = {[STOP_ASKED] = JST_STOP_ASKED,
                                            [STOP_DURATION] = JST_STOP_DURATION,
                                            [STOP_EVENT] = JST_STOP_EVENT,
                                            [STOP_OUTPUT_FAILED] = JST_STOP_OUTPUT_FAILED,
                                            [STOP_ERROR] = JST_STOP_ERROR,
                                            [STOP_TARGET_EXITED] = JST_STOP_TARGET_EXITED,
                                            [STOP_TARGET_DIED] = JST_STOP_TARGET_DIED};
    const struct recorder *recorder = &collector->recorder;
    jst_collect_status *status = &collector->result->status;
    status->phase = phases[recorder->phase];
    status->stop_cause = causes[recorder->stop_cause];
    status->path = buffer_string(&collector->result->path);
    status->process_name = buffer_string(&collector->result->name);
    status->pid = recorder->target.endpoint.pid;
    status->seconds = recorder->started > 0
                          ? (recorder->stopped > 0 ? recorder->stopped : steady_seconds()) - recorder->started
                          : 0;
    status->bytes = collector->journal.output.written;
    status->events = collector->journal.writer ? collector->journal.writer->events : 0;
    status->events_lost = mixer_losses(&recorder->mixer).events_lost;
    status->snapshot_attempts = recorder->snapshot_attempts;
    status->is_cut_short = collector->journal.failure != 0;
    status->was_abandoned = recorder->is_abandoned;
}

static enum wish ask(void *context)
{
    struct collector *collector = context;
    update_status(collector);
    jst_collect_wish wish =
        collector->options.progress
            ? collector->options.progress(collector->options.context, &collector->result->status)
            : JST_GO_ON;
    return wish == JST_GO_ON ? WISH_GO_ON : wish == JST_STOP ? WISH_STOP : WISH_ABANDON;
}

/* A reader may pause for as long as it likes, but not hold up a stop, which would leave the target sampled.
 */
static bool waits_for_reader(void *context, double seconds)
{
    struct collector *collector = context;
    enum wish wish = recorder_ask(&collector->recorder);
    return wish == WISH_GO_ON || (wish == WISH_STOP && seconds < STALLED_READER_SECONDS);
}

static bool check_options(const jst_collect_options *options, struct error *error)
{
    bool has_command = options->command && options->command[0];
    if ((options->pid != 0) + !!options->name + !!options->port + has_command + !!options->etw_session != 1)
        return error_set(
            error, ERROR_BAD_ARGUMENT,
            "give one target: a process id, a name, a diagnostic port, a command or an ETW session");
    if ((size_t)options->rundown > JST_RUNDOWN_BOTH || !(options->seconds >= 0))
        return error_set(error, ERROR_BAD_ARGUMENT, "the rundown or the duration is out of range");
    return !options->trim || options->etw_session ||
           error_set(error, ERROR_BAD_ARGUMENT, "only an ETW session can be trimmed as it is recorded");
}

/* Scripts pass an empty text for a choice that they do not make. */
static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static bool make_plan(struct collector *collector, struct error *error)
{
    static const int rundowns[] = {[JST_RUNDOWN_DEFAULT] = NOT_CHOSEN,
                                   [JST_RUNDOWN_NONE] = 0,
                                   [JST_RUNDOWN_START] = RUNDOWN_AT_START,
                                   [JST_RUNDOWN_END] = RUNDOWN_AT_END,
                                   [JST_RUNDOWN_BOTH] = RUNDOWN_AT_START | RUNDOWN_AT_END};
    const jst_collect_options *options = &collector->options;
    struct collect_choice choice = {
        .profiles = unless_empty(options->profiles),
        .providers = unless_empty(options->providers),
        .clr_events = unless_empty(options->clr_events),
        .clr_level = unless_empty(options->clr_level),
        .buffer_megabytes = options->buffer_megabytes,
        .sampling =
            options->sampling == JST_SAMPLING_DEFAULT ? NOT_CHOSEN : options->sampling == JST_SAMPLING_ON,
        .rundown = rundowns[options->rundown],
    };
    return collect_plan_make(&collector->plan, &choice, error) &&
           stop_rule_init(&collector->stop_rule, options->stop_provider, options->stop_event,
                          options->stop_fields, error);
}

void collection_choose_path(jst_collection *collection, const char *extension)
{
    char stamp[32] = "";
    struct tm local;
    if (local_time_now(&local))
        strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", &local);
    const char *name = buffer_string(&collection->name);
    name += strspn(name, ".-");
    buffer_format(&collection->path, "%.100s_%s.%s", *name ? name : "trace", stamp, extension);
    for (char *at = (char *)collection->path.data; at && (at = strpbrk(at, "\\/:*?\"<>|"));)
        *at = '_';
}

static bool open_journal(struct collector *collector, const char *path, struct error *error)
{
    static const char *const other_formats[] = {".etl", ".zip", ".gz", ".xz", ".7z"};
    for (size_t i = 0; path && i < COUNT_OF(other_formats); i++)
        if (text_ends_with(path, other_formats[i]))
            return error_set(error, ERROR_BAD_ARGUMENT,
                             "a recording is a .nettrace, not %s; `jitstack merge` zips one afterwards",
                             other_formats[i]);
    if (path)
        buffer_text(&collector->result->path, path);
    else
        collection_choose_path(collector->result, "nettrace");
    collector->recorder.mixer.journal = &collector->journal;
    bool ok = !collector->result->path.failed &&
              journal_init(&collector->journal, buffer_string(&collector->result->path), error);
    collector->journal.output.keeps_waiting = waits_for_reader;
    collector->journal.output.context = collector;
    return ok;
}

static bool find_target(struct collector *collector, struct error *error)
{
    const jst_collect_options *options = &collector->options;
    struct recorder *recorder = &collector->recorder;
    struct target_choice choice = {options->pid, options->name, options->port,
                                   options->command && options->command[0] ? options->command : NULL,
                                   CHILD_IO_HIDDEN};
    if (options->show_child_io)
        choice.io = collector->journal.output.is_stream ? CHILD_IO_TO_STDERR : CHILD_IO_SHARED;
    if (!target_init(&recorder->target, &choice, recorder_waiter(recorder), error) ||
        !recorder_await_target(recorder, error))
        return false;
    escape_text(&collector->result->name, ESCAPE_TERMINAL, buffer_string(&recorder->target.name));
    return true;
}

/* It goes past a failure to set room aside, into the room that is kept for the ending. */
static bool write_how_it_ended(struct collector *collector)
{
    static const enum recorded_cause causes[] = {[STOP_ASKED] = RECORDED_ASKED,
                                                 [STOP_DURATION] = RECORDED_DURATION,
                                                 [STOP_EVENT] = RECORDED_EVENT,
                                                 [STOP_OUTPUT_FAILED] = RECORDED_OUTPUT_FAILED,
                                                 [STOP_ERROR] = RECORDED_ERROR,
                                                 [STOP_TARGET_EXITED] = RECORDED_TARGET_EXITED,
                                                 [STOP_TARGET_DIED] = RECORDED_TARGET_DIED};
    struct recorder *recorder = &collector->recorder;
    struct journal *journal = &collector->journal;
    struct child *child = &recorder->target.child;
    /* A runtime's streams end a moment before its process does. */
    bool has_status =
        child->pid != 0 &&
        child_await(child, recorder->stop_cause >= STOP_TARGET_EXITED ? EXIT_STATUS_SECONDS : 0);
    struct recorded_ending ending = {.cause = causes[recorder->stop_cause],
                                     .was_abandoned = recorder->is_abandoned,
                                     .is_cut_short = journal->failure != 0,
                                     .exit_status = has_status ? child->status : -1,
                                     .signal = (uint32_t)child->signal};
    return !journal_is_writable(journal) ||
           note_ending(journal->writer, &recorder->mixer.sessions[0].reader->header,
                       recorder->mixer.latest[0], &ending) ||
           !journal_is_writable(journal);
}

/* Adds what PerfView needs after the last event, and counts the names. */
static bool append_ending(struct collector *collector, struct error *error)
{
    struct journal *journal = &collector->journal;
    struct source *source = journal_read_back(journal, error);
    jst_trace *trace = source ? calloc(1, sizeof *trace) : NULL;
    if (!trace) {
        source_destroy(source);
        return false;
    }
    struct repair_plan plan = {0};
    int64_t end = collector->recorder.mixer.latest[0];
    bool ok = inputs_take(trace, source, error) && api_learn_code(trace, NULL, error) &&
              repair_plan_make(&plan, &trace->evidence, error) &&
              (!journal_is_writable(journal) || repair_append(&plan, end, journal->writer) ||
               !journal_is_writable(journal));
    const struct naming *frames = &plan.summary.after;
    collector->result->status.named_frames = frames->named;
    collector->result->status.frames = frames->named + frames->module_only + frames->unknown;
    repair_plan_deinit(&plan);
    jst_trace_close(trace);
    return ok;
}

static bool finish_output(struct collector *collector, struct error *error)
{
    struct journal *journal = &collector->journal;
    bool ok = write_how_it_ended(collector) && append_ending(collector, error);
    ok = journal_finish(journal) && ok;
    if (!ok || !journal->failure || journal->failure == EPIPE) /* a reader that has left has had enough */
        return ok;
    if (journal->failure == ETIMEDOUT && journal->output.is_stream)
        return error_set(error, ERROR_IO, "the stream is unfinished: its reader has stopped reading");
    errno = journal->failure;
    return error_from_errno(error, "write all of", buffer_string(&collector->result->path));
}

static void settle_child(struct collector *collector)
{
    struct recorder *recorder = &collector->recorder;
    struct child *child = &recorder->target.child;
    /* A script that ran the runtime may have more to do. */
    while (child->pid != 0 && recorder->stop_cause >= STOP_TARGET_EXITED && !child_await(child, 0.1) &&
           ask(collector) == WISH_GO_ON)
        if (channels_await(&recorder->target.endpoint.listener, 1, 0) &&
            !endpoint_accept(&recorder->target.endpoint))
            break;
    if (child->pid != 0 && !child_end(child))
        collector->result->status.exit_status = child->status;
}

static bool collect(struct collector *collector, const char *path, struct error *error)
{
    if (!make_plan(collector, error) || (path && !open_journal(collector, path, error)) ||
        !find_target(collector, error) || (!path && !open_journal(collector, NULL, error)))
        return false;
    bool ok = recorder_run(&collector->recorder, error);
    struct error later = {0};
    if (collector->journal.writer)
        ok = finish_output(collector, ok ? error : &later) && ok;
    settle_child(collector);
    return ok;
}

static jst_error *collect_session(struct collector *collector, const char *path, jst_collection **collection)
{
    bool has_written = false;
    jst_error *error = collect_etw_session(&collector->options, path, collector->result, &has_written);
    collector->result->status.phase = JST_PHASE_DONE;
    if (has_written)
        *collection = collector->result;
    else
        jst_collection_destroy(collector->result);
    return error;
}

jst_error *jst_collect(const jst_collect_options *options, const char *path, jst_collection **collection)
{
    API_REQUIRE(collection);
    struct error error = {0};
    struct collector collector = {.result = calloc(1, sizeof *collector.result)};
    *collection = NULL;
    if (!collector.result)
        return api_result(false, &error);
    collector.result->status.exit_status = -1;
    bool ok = api_read_options(&collector.options, sizeof collector.options, options, &error) &&
              check_options(&collector.options, &error);
    if (ok && collector.options.etw_session)
        return collect_session(&collector, path, collection);
    collector.recorder = (struct recorder){
        .target.endpoint = {.listener = NO_CHANNEL, .spare = NO_CHANNEL},
        .mixer = {.plan = &collector.plan, .stop_rule = &collector.stop_rule},
        .duration = collector.options.seconds,
        .resumes = !collector.options.keep_suspended,
        .ask = ask,
        .context = &collector,
    };
    ok = ok && collect(&collector, path, &error);
    update_status(&collector);
    collector.result->status.phase = JST_PHASE_DONE;
    if (collector.journal.writer)
        *collection = collector.result;
    else
        jst_collection_destroy(collector.result);
    bool has_journal = collector.recorder.mixer.journal;
    recorder_deinit(&collector.recorder);
    if (has_journal)
        journal_deinit(&collector.journal);
    stop_rule_deinit(&collector.stop_rule);
    collect_plan_deinit(&collector.plan);
    return api_result(ok, &error);
}

const jst_collect_status *jst_collection_get_status(const jst_collection *collection)
{
    return &collection->status;
}

void jst_collection_destroy(jst_collection *collection)
{
    if (!collection)
        return;
    buffer_deinit(&collection->path);
    buffer_deinit(&collection->name);
    free(collection);
}
