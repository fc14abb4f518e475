#include "api/collection.h"
#include "base/escape.h"
#include "collect/recorder.h"
#include "collect/run_notes.h"
#include "os/channel.h"
#include "os/folder.h"
#include "rewrite/repair.h"

#include <errno.h>

enum {
    /* How long a reader may take nothing once the recording was told to stop, or has had its time. */
    ASKED_READER_SECONDS = 3,
    TIMED_READER_SECONDS = 10,
    PAUSE_SECONDS = 1,
    TICK_MS = 100,
    MAX_NAME_ATTEMPTS = 1000,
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
    status->events_lost = session_merger_losses(&recorder->merger).events_lost;
    status->snapshot_attempts = recorder->snapshot_attempts;
    status->is_cut_short = collector->journal.failure != 0;
    status->was_abandoned = recorder->is_abandoned;
    struct launch *launch = &collector->recorder.target.launch;
    status->seconds_until_kill =
        launch->asked_at > 0 && launch_is_running(launch) ? launch_time_left(launch) : 0;
    status->was_killed = launch->was_killed;
}

static enum stop_request ask(void *context)
{
    struct collector *collector = context;
    update_status(collector);
    jst_collect_wish wish =
        collector->options.progress
            ? collector->options.progress(collector->options.context, &collector->result->status)
            : JST_GO_ON;
    if (wish == JST_END_INPUT)
        child_end_input(&collector->recorder.target.launch.child);
    return wish == JST_GO_ON || wish == JST_END_INPUT ? REQUEST_NONE
           : wish == JST_STOP                         ? REQUEST_STOP
                                                      : REQUEST_ABANDON;
}

static bool check_options(const jst_collect_options *options, struct error *error)
{
    bool has_command = options->command && options->command[0];
    if ((options->pid != 0) + !!options->name + !!options->port + has_command + !!options->etw_session != 1)
        return error_set(
            error, ERROR_BAD_ARGUMENT,
            "give one target: a process id, a name, a diagnostic port, a command or an ETW session");
    if ((size_t)options->rundown > JST_RUNDOWN_BOTH || !(options->seconds >= 0) ||
        !(options->kill_after >= 0))
        return error_set(error, ERROR_BAD_ARGUMENT, "the rundown or a duration is out of range");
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
    struct buffer *path = &collection->path;
    buffer_format(path, "%.100s_%s", *name ? name : "trace", stamp);
    for (char *at = (char *)buffer_string(path); (at = strpbrk(at, "\\/:*?\"<>|"));)
        *at = '_';
    size_t stem = path->size;
    for (int attempt = 1; attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        path->size = stem;
        if (attempt > 1)
            buffer_format(path, "_%d", attempt);
        buffer_format(path, ".%s", extension);
        int file = path->failed ? NO_FILE : file_create_new(buffer_string(path));
        collection->has_claimed_path = file != NO_FILE;
        file_close(file);
        if (file != NO_FILE || path->failed || errno != EEXIST) /* opening the output explains a failure */
            break;
    }
}

/* For a recording that wrote nothing. */
static void discard(jst_collection *collection)
{
    if (collection->has_claimed_path)
        path_remove(buffer_string(&collection->path));
    jst_collection_destroy(collection);
}

static bool check_later_output(const jst_collect_options *options, struct error *error)
{
    if (!options->later_output || !path_is_file(options->later_output))
        return true;
    struct output output;
    bool ok =
        output_open(&output, options->later_output, (struct output_guard){.force = options->force}, error);
    output_close(&output);
    return ok;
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
    collector->recorder.merger.journal = &collector->journal;
    return !collector->result->path.failed &&
           journal_init(&collector->journal, buffer_string(&collector->result->path),
                        collector->options.force, error);
}

static bool find_target(struct collector *collector, struct error *error)
{
    const jst_collect_options *options = &collector->options;
    struct recorder *recorder = &collector->recorder;
    struct target_choice choice = {
        options->pid,    options->name,
        options->port,   options->command && options->command[0] ? options->command : NULL,
        CHILD_IO_HIDDEN, options->kill_after};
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
    struct child *child = &recorder->target.launch.child;
    /* A runtime's streams end a moment before its process does. */
    bool is_ending = recorder->stop_cause >= STOP_TARGET_EXITED || recorder->target.launch.asked_at > 0;
    bool has_status = child->pid != 0 && child_await(child, is_ending ? EXIT_STATUS_SECONDS : 0);
    struct recorded_ending ending = {.cause = causes[recorder->stop_cause],
                                     .was_abandoned = recorder->is_abandoned,
                                     .is_cut_short = journal->failure != 0,
                                     .exit_status = has_status ? child->status : -1,
                                     .signal = (uint32_t)child->signal};
    return !journal_is_writable(journal) ||
           note_ending(journal->writer, &recorder->merger.sessions[0].reader->header,
                       recorder->merger.latest[0], &ending) ||
           !journal_is_writable(journal);
}

/* Adds what PerfView needs after the last event, and counts the names. */
static bool append_ending(struct collector *collector, struct error *error)
{
    struct journal *journal = &collector->journal;
    struct source *source = journal_read_back(journal, error);
    if (!source)
        return false;
    struct trace trace = {0};
    struct repair_plan plan = {0};
    int64_t end = collector->recorder.merger.latest[0];
    bool ok = trace_open_source(&trace, source, error) &&
              repair_plan_make(&plan, &trace.stack_source, error) &&
              (!journal_is_writable(journal) || repair_append(&plan, end, journal->writer) ||
               !journal_is_writable(journal));
    const struct naming *frames = &plan.summary.after;
    collector->result->status.named_frames = frames->named;
    collector->result->status.frames = frames->named + frames->module_only + frames->unknown;
    repair_plan_deinit(&plan);
    trace_deinit(&trace);
    return ok;
}

/* Such a runtime has nothing to shut down, and before .NET 10 it ignores SIGTERM. */
static bool is_suspended(const struct recorder *recorder)
{
    const struct session_merger *merger = &recorder->merger;
    return recorder->target.is_new && recorder->target.endpoint.pid != 0 &&
           (merger->session_count == 0 || !session_has_begun(merger->sessions));
}

/* One look at the command, once the recording is over. */
static void tend_command(struct collector *collector, int milliseconds)
{
    struct recorder *recorder = &collector->recorder;
    struct launch *launch = &recorder->target.launch;
    /* A script whose runtime has ended may have more to do. */
    if (recorder->stop_cause < STOP_TARGET_EXITED || recorder->stop_request != REQUEST_NONE ||
        launch->asked_at > 0)
        launch_press(launch, recorder->stop_request == REQUEST_ABANDON || is_suspended(recorder));
    if (channels_await(&recorder->target.endpoint.listener, 1, milliseconds))
        endpoint_accept(&recorder->target.endpoint);
}

static void await_command(struct collector *collector)
{
    struct recorder *recorder = &collector->recorder;
    struct launch *launch = &recorder->target.launch;
    /* What was killed can stay for long, if it is stuck in the kernel. */
    for (double killed = 0;
         launch_is_running(launch) && (killed == 0 || steady_seconds() - killed < EXIT_STATUS_SECONDS);) {
        tend_command(collector, TICK_MS / 2);
        killed = killed == 0 && launch->was_killed ? steady_seconds() : killed;
        recorder_ask(recorder);
    }
    if (launch->child.pid != 0 && launch->asked_at == 0)
        collector->result->status.exit_status = launch->child.status;
}

static bool waits_for_reader(const struct recorder *recorder, double seconds)
{
    if (recorder->stop_request != REQUEST_NONE)
        return recorder->stop_request == REQUEST_STOP && seconds < ASKED_READER_SECONDS;
    return (recorder->duration == 0 && recorder->stop_cause != STOP_ERROR) || seconds < TIMED_READER_SECONDS;
}

/* Sends the rest of a stream, and closes it. A reader that takes nothing until it leaves has not had enough.
 */
static void deliver_stream(struct collector *collector)
{
    struct journal *journal = &collector->journal;
    struct spool *spool = &journal->spool;
    double since = steady_seconds();
    for (double asked = since; spool_has_backlog(spool);) {
        journal_send(journal, TICK_MS);
        double now = steady_seconds();
        if (now - asked >= TICK_MS / 1000.0) {
            asked = now;
            tend_command(collector, 0);
            recorder_ask(&collector->recorder);
        }
        double stalled = now - (spool->last_taken > since ? spool->last_taken : since);
        if (spool->failure == EPIPE
                ? now - spool->last_taken > PAUSE_SECONDS && collector->recorder.duration > 0
                : spool_has_backlog(spool) && !waits_for_reader(&collector->recorder, stalled))
            journal->failure = spool->failure = ETIMEDOUT;
    }
    spool_deinit(spool);
}

static bool finish_output(struct collector *collector, struct error *error)
{
    struct journal *journal = &collector->journal;
    bool ok = write_how_it_ended(collector) && append_ending(collector, error);
    ok = journal_finish(journal) && ok;
    deliver_stream(collector);
    if (!ok || !journal->failure || journal->failure == EPIPE) /* a reader that has left has had enough */
        return ok;
    if (journal->output.is_stream && journal->failure == ETIMEDOUT)
        return error_set(error, ERROR_IO, "the stream is unfinished: its reader has stopped reading");
    if (journal->output.is_stream && journal->failure == ENOBUFS)
        return error_set(error, ERROR_IO,
                         "the stream's reader fell too far behind; record to a file, or fewer events");
    errno = journal->failure;
    if (journal->output.is_stream && !journal->spool.failure)
        return error_from_errno(error, "keep in the temporary folder (TMPDIR) what waits for",
                                buffer_string(&journal->output.path));
    return error_from_errno(error, "write all of", buffer_string(&collector->result->path));
}

static bool collect(struct collector *collector, const char *path, struct error *error)
{
    bool ok = make_plan(collector, error) && (!path || open_journal(collector, path, error)) &&
              find_target(collector, error) && (path || open_journal(collector, NULL, error)) &&
              recorder_run(&collector->recorder, error);
    struct error later = {0};
    if (collector->journal.writer)
        ok = finish_output(collector, ok ? error : &later) && ok;
    await_command(collector);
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
        discard(collector->result);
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
              check_options(&collector.options, &error) && check_later_output(&collector.options, &error);
    if (ok && collector.options.etw_session)
        return collect_session(&collector, path, collection);
    collector.recorder = (struct recorder){
        .target.endpoint = {.listener = NO_CHANNEL, .spare = NO_CHANNEL},
        .merger = {.plan = &collector.plan, .stop_rule = &collector.stop_rule},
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
        discard(collector.result);
    bool has_journal = collector.recorder.merger.journal;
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
