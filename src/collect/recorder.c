#include "collect/recorder.h"

#include "collect/exit_note.h"
#include "collect/stand_in.h"
#include "os/channel.h"
#include "os/process_root.h"
#include "os/running.h"

enum {
    TICK_MS = 100,
    ARRIVAL_CHECK_MS = 20,
    /* A rundown is silent until it is done, and a large one takes seconds. */
    PATIENCE_SECONDS = 20,
    RUNDOWN_PATIENCE_SECONDS = 120,
    /* But it takes processor time, which a process that is stopped, frozen or hung does not. */
    IDLE_PATIENCE_SECONDS = 10,
    STOPPED_PATIENCE_SECONDS = 1,
    BEGINNING_SECONDS = 1,
    /* A runtime sends its events every 100 ms. */
    DELIVERY_MS = 300,
    /* A program with no shutdown of its own is dead by then. */
    SIGNAL_SECONDS = 1,
    READER_WAIT_MS = 5,
    FIRST_STACKS_MS = 5,
    STACKS_GROWTH = 8,
    SNAPSHOT_GROWTH = 16,
    MAX_SNAPSHOT_MEGABYTES = 4095,
};

void recorder_deinit(struct recorder *recorder)
{
    session_merger_deinit(&recorder->merger);
    target_deinit(&recorder->target);
    text_converter_deinit(&recorder->converter);
    buffer_deinit(&recorder->message);
}

static void note_stop(struct recorder *recorder, enum stop_cause cause)
{
    if (recorder->stop_cause != STOP_NONE)
        return;
    recorder->stop_cause = cause;
    recorder->stopped = steady_seconds();
}

static bool has_lost_target(const struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->merger.session_count; i++) {
        const struct session *session = &recorder->merger.sessions[i];
        if (session->has_ended && !session->was_left && !session_was_closed(session))
            return true;
    }
    return false;
}

enum stop_request recorder_ask(struct recorder *recorder)
{
    enum stop_request request = recorder->ask(recorder->context);
    recorder->stop_request = request > recorder->stop_request ? request : recorder->stop_request;
    recorder->is_abandoned |= request == REQUEST_ABANDON;
    if (request == REQUEST_ABANDON || (request == REQUEST_STOP && !recorder->records_shutdown))
        note_stop(recorder, STOP_ASKED);
    return recorder->stop_request;
}

static void watch_target(struct recorder *recorder, double now)
{
    const struct reader *first = recorder->merger.sessions[0].reader;
    struct running_state state = running_state_of(recorder->target.endpoint.pid);
    /* A router is idle while the runtime behind it works. */
    bool is_runtime = state.exists && first && first->header.pid == recorder->target.own_pid;
    if (!is_runtime || state.processor_time != recorder->processor_time)
        recorder->idle_since = now;
    if (!state.is_stopped)
        recorder->last_ran = now;
    recorder->processor_time = state.processor_time;
    death_watch_look(&recorder->target.death, &recorder->target.launch.child);
}

static bool tick(struct recorder *recorder)
{
    double now = steady_seconds();
    if (recorder->duration > 0 && recorder->phase == PHASE_RECORDING &&
        now - recorder->started >= recorder->duration)
        note_stop(recorder, STOP_DURATION);
    if (now - recorder->last_tick < TICK_MS / 1000.0)
        return true;
    recorder->last_tick = now;
    watch_target(recorder, now);
    stand_in_watch(recorder->target.endpoint.stand_in, &recorder->target.launch.child);
    bool ok = recorder->phase == PHASE_WAITING || session_merger_tick(&recorder->merger);
    recorder_ask(recorder);
    return ok;
}

/* A runtime notices a dead client only when it next has an event for it, so a recorder that is killed would
 * leave the session running. */
static void stop_session_on_exit(struct recorder *recorder, const struct session *session)
{
    struct buffer stop = {0};
    protocol_encode_stop(&stop, session->id);
    if (!stop.failed)
        exit_messages_set(&recorder->target.exit_messages, session->kind, buffer_bytes(&stop));
    buffer_deinit(&stop);
}

static bool serve_session(struct recorder *recorder, struct session *session, struct error *error)
{
    bool had_begun = session_has_begun(session);
    bool ok = session_merger_receive(&recorder->merger, session, error);
    if (!had_begun && session_has_begun(session))
        stop_session_on_exit(recorder, session);
    if (!ok)
        session_leave(session);
    recorder->idle_since = steady_seconds();
    if (ok && session->has_ended && session->kind < SESSION_SNAPSHOT)
        note_stop(recorder, STOP_TARGET_EXITED);
    return ok;
}

/* Waits up to a tick, and serves every channel but `awaited`. */
static bool serve_channels(struct recorder *recorder, int awaited, bool *is_ready, struct error *error)
{
    enum {
        AWAITED = MAX_SESSIONS,
        LISTENER,
        CHANNEL_COUNT
    };
    struct session_merger *merger = &recorder->merger;
    struct endpoint *endpoint = &recorder->target.endpoint;
    int channels[CHANNEL_COUNT] = {
        [AWAITED] = awaited, [LISTENER] = awaited == endpoint->listener ? NO_CHANNEL : endpoint->listener};
    for (size_t i = 0; i < MAX_SESSIONS; i++)
        channels[i] = i < merger->session_count && !merger->sessions[i].has_ended
                          ? merger->sessions[i].stream->descriptor
                          : NO_CHANNEL;
    int milliseconds = (int)max_i64(0, (int)((recorder->last_tick - steady_seconds()) * 1000) + TICK_MS + 1);
    if (recorder->phase == PHASE_WAITING)
        milliseconds = ARRIVAL_CHECK_MS;
    if (merger->journal) {
        journal_send(merger->journal, READER_WAIT_MS);
        if (spool_has_backlog(&merger->journal->spool))
            milliseconds = READER_WAIT_MS;
    }
    milliseconds = (int)min_i64(milliseconds, kernel_sampler_patience(merger->sampler));
    unsigned ready = channels_await(channels, CHANNEL_COUNT, milliseconds);
    if (kernel_sampler_patience(merger->sampler) == 0 && !kernel_sampler_read(merger->sampler))
        return false;
    *is_ready = ready >> AWAITED & 1;
    if (ready >> LISTENER & 1 && !endpoint_accept(endpoint))
        return false;
    for (size_t i = 0; i < merger->session_count; i++)
        if (ready >> i & 1 && !serve_session(recorder, &merger->sessions[i], error))
            return false;
    if (merger->has_met_stop_rule)
        note_stop(recorder, STOP_EVENT);
    if (merger->journal && merger->journal->failure)
        note_stop(recorder, STOP_OUTPUT_FAILED);
    return tick(recorder);
}

static bool keeps_waiting(const struct recorder *recorder, double since, struct error *error)
{
    int patience = recorder->merger.is_holding ? RUNDOWN_PATIENCE_SECONDS : PATIENCE_SECONDS;
    if (recorder->is_abandoned || (recorder->stop_cause == STOP_ASKED && recorder->merger.session_count == 0))
        return error_set(error, ERROR_TARGET, "stopped before the process answered");
    /* While the recording is to go on, so may a process that is paused. */
    bool must_not_wait = recorder->phase != PHASE_RECORDING || recorder->stop_cause != STOP_NONE ||
                         recorder->stop_request != REQUEST_NONE;
    double waited = recorder->last_tick - since;
    if (must_not_wait && waited > STOPPED_PATIENCE_SECONDS &&
        recorder->last_tick - recorder->last_ran > STOPPED_PATIENCE_SECONDS)
        return error_set(
            error, ERROR_TARGET,
            "the process is stopped, by a signal or a debugger, and cannot answer until it is continued");
    if (must_not_wait && recorder->last_tick - recorder->idle_since > IDLE_PATIENCE_SECONDS)
        patience = IDLE_PATIENCE_SECONDS;
    return steady_seconds() - since < patience ||
           error_set(error, ERROR_TARGET,
                     "the process did not answer for %d seconds; it may be stopped or hung", patience);
}

static bool await_channel(void *context, int channel, struct error *error)
{
    struct recorder *recorder = context;
    double since = steady_seconds();
    for (bool is_ready = false; !is_ready;) {
        if (channel == recorder->target.endpoint.listener &&
            (has_lost_target(recorder) || recorder->stop_cause == STOP_TARGET_EXITED ||
             (recorder->target.launch.child.pid != 0 && !launch_is_running(&recorder->target.launch))))
            return error_set(error, ERROR_TARGET, "the process has ended");
        if (!keeps_waiting(recorder, since, error) || !serve_channels(recorder, channel, &is_ready, error))
            return false;
    }
    return true;
}

struct waiter recorder_waiter(struct recorder *recorder)
{
    return (struct waiter){await_channel, recorder};
}

static bool open_sampler(struct recorder *recorder, struct error *error)
{
    struct session_merger *merger = &recorder->merger;
    const struct target *target = &recorder->target;
    if (target->endpoint.stand_in && (merger->plan->needs_events || !merger->plan->tries_kernel))
        return stand_in_refuse(NULL, error);
    if (!merger->plan->tries_kernel)
        return true;
    merger->sampler =
        kernel_sampler_create(target->endpoint.pid, target->own_pid, merger->plan->rate,
                              merger->plan->is_rate_fixed, &merger->queue, &recorder->kernel_refusal);
    if (merger->sampler)
        return collect_plan_use_kernel(merger->plan);
    if (target->endpoint.stand_in && recorder->kernel_refusal)
        return stand_in_refuse(recorder->kernel_refusal, error);
    return recorder->kernel_refusal &&
           (!merger->plan->needs_kernel ||
            error_set(error, ERROR_TARGET,
                      "cannot use the kernel's sampler: %s; --sampler runtime needs nothing",
                      recorder->kernel_refusal));
}

bool recorder_await_target(struct recorder *recorder, struct error *error)
{
    bool is_ready;
    for (bool has_arrived = recorder->target.endpoint.socket.size > 0; !has_arrived;) {
        if (!serve_channels(recorder, NO_CHANNEL, &is_ready, error) ||
            !target_check_arrival(&recorder->target, &has_arrived, error))
            return false;
        if (recorder->stop_cause != STOP_NONE)
            return error_set(error, ERROR_TARGET,
                             "stopped before a .NET runtime connected; nothing was recorded");
    }
    recorder->phase = PHASE_STARTING;
    recorder->collect_version = PROTOCOL_NEWEST_COLLECT;
    struct target *target = &recorder->target;
    struct session_merger *merger = &recorder->merger;
    if (!text_converter_init(&recorder->converter, error) || !target_identify(target))
        return false;
    if (target->is_new)
        launch_hide_port(&target->launch, &target->endpoint, &recorder->converter);
    merger->knows_first_methods = target->is_new;
    merger->target_pid = target->own_pid;
    merger->target_origin = target->origin;
    merger->target_origin.has_own_files =
        target->endpoint.pid != 0 ? process_has_own_files(target->endpoint.pid) : target->own_pid != 0;
    clock_watch_init(&merger->clocks, target->endpoint.pid, target->own_pid);
    text_to_utf16(&recorder->converter, buffer_bytes(&target->name), &merger->target_name);
    return !merger->target_name.failed && open_sampler(recorder, error) &&
           aot_names_init(&merger->aot, target->endpoint.pid, merger->sampler, &merger->queue) &&
           thread_watch_start(&merger->threads, target->endpoint.pid, target->own_pid, error) &&
           (!merger->plan->has_names ||
            image_watch_start(&merger->images, target->endpoint.pid, target->own_pid, error));
}

static bool command(struct recorder *recorder, struct reply *reply, int *stream, struct error *error)
{
    bool ok = endpoint_command(&recorder->target.endpoint, &recorder->message, reply, stream, error);
    recorder->message.size = 0;
    return ok;
}

static struct session *start_session(struct recorder *recorder, enum session_kind kind,
                                     const struct session_request *request, struct error *error)
{
    struct reply reply;
    int stream = NO_CHANNEL;
    if (kind == SESSION_MAIN && recorder->merger.plan->sampler == SAMPLER_RUNTIME &&
        !clock_watch_start(&recorder->merger.clocks))
        return NULL;
    for (;; recorder->collect_version--) {
        if (!protocol_encode_collect(&recorder->message, &recorder->converter, request,
                                     recorder->collect_version)) {
            error_set(error, ERROR_BAD_ARGUMENT,
                      "the providers and their arguments are too long for the runtime's 64 KiB messages");
            return NULL;
        }
        if (!command(recorder, &reply, &stream, error))
            return NULL;
        if (reply.failure != PROTOCOL_UNKNOWN_COMMAND || recorder->collect_version == PROTOCOL_OLDEST_COLLECT)
            break;
    }
    if (reply.failure) {
        error_set(error, ERROR_TARGET, "the runtime refused to start a session (error 0x%08x): %s",
                  reply.failure,
                  reply.failure == PROTOCOL_UNKNOWN_COMMAND ? "it is older than .NET Core 3.1"
                                                            : "it may have too many, or be shutting down");
        return NULL;
    }
    return session_merger_add(&recorder->merger, kind, reply.session_id, stream);
}

/* A suspended runtime puts its sessions off until it runs, and then crashes or hangs if one was stopped
 * meanwhile. So unless the first has begun, a session is only left: the runtime drops it at its first write.
 */
static bool await_beginning(struct recorder *recorder, struct session *session, struct error *error)
{
    for (bool is_ready; !session_has_begun(recorder->merger.sessions) && !session->has_ended;) {
        if (recorder->stopped > 0 && steady_seconds() - recorder->stopped > BEGINNING_SECONDS)
            session_leave(session);
        else if (!serve_channels(recorder, NO_CHANNEL, &is_ready, error))
            return false;
    }
    return true;
}

/* A process that is exiting ends its sessions itself, so a refusal is no failure. */
static bool stop_session(struct recorder *recorder, struct session *session, struct error *error)
{
    struct reply reply;
    struct error refusal = {0};
    if (!await_beginning(recorder, session, error))
        return false;
    double since = steady_seconds();
    if (!session->has_ended && recorder->stop_cause != STOP_TARGET_EXITED) {
        protocol_encode_stop(&recorder->message, session->id);
        command(recorder, &reply, NULL, &refusal);
    }
    for (bool is_ready; !session->has_ended;)
        if (!keeps_waiting(recorder, since, error) || !serve_channels(recorder, NO_CHANNEL, &is_ready, error))
            return false;
    exit_messages_set(&recorder->target.exit_messages, session->kind, (struct bytes){0});
    return true;
}

/* A rundown that overflows its buffer is cut with no error; only the sequence numbers show it. */
static bool take_snapshot(struct recorder *recorder, struct error *error)
{
    struct session_request request = recorder->merger.plan->sessions[SESSION_SNAPSHOT];
    recorder->merger.is_holding = true;
    for (bool is_cut = true; is_cut;) {
        struct session *session = start_session(recorder, SESSION_SNAPSHOT, &request, error);
        if (!session || !stop_session(recorder, session, error))
            return false;
        is_cut = ++recorder->snapshot_attempts < MAX_SNAPSHOT_ATTEMPTS &&
                 request.buffer_megabytes < MAX_SNAPSHOT_MEGABYTES && session_was_closed(session) &&
                 session->reader->health.events_lost > 0;
        session->is_superseded = is_cut;
        recorder->merger.knows_first_methods |= !is_cut && session_was_closed(session);
        request.buffer_megabytes =
            (uint32_t)min_u64((uint64_t)request.buffer_megabytes * SNAPSHOT_GROWTH, MAX_SNAPSHOT_MEGABYTES);
    }
    recorder->merger.is_holding = false;
    return true;
}

/* The runtime's sampler stops every thread, so it is given as little time as will do. */
static bool take_stacks(struct recorder *recorder, struct error *error)
{
    struct session_merger *merger = &recorder->merger;
    double seconds = FIRST_STACKS_MS / 1000.0;
    for (int attempt = 0; attempt < MAX_STACKS_ATTEMPTS && !merger->has_stacks_of_runtime &&
                          recorder->stop_cause == STOP_NONE && kernel_sampler_lacks_stacks(merger->sampler);
         attempt++) {
        struct session *session =
            start_session(recorder, SESSION_STACKS, &merger->plan->sessions[SESSION_STACKS], error);
        if (!session)
            return false;
        double until = steady_seconds() + seconds;
        for (bool is_ready; steady_seconds() < until;)
            if (!serve_channels(recorder, NO_CHANNEL, &is_ready, error))
                return false;
        if (!stop_session(recorder, session, error))
            return false;
        seconds *= STACKS_GROWTH;
    }
    return true;
}

/* The signal may kill the program outright, so its names and its events so far are fetched first. */
static bool begin_shutdown(struct recorder *recorder, struct error *error)
{
    double since = steady_seconds();
    for (bool is_ready; !session_has_begun(recorder->merger.sessions) && recorder->stop_cause == STOP_NONE;) {
        if (steady_seconds() - since > BEGINNING_SECONDS) /* it is still suspended */
            note_stop(recorder, STOP_ASKED);
        else if (!serve_channels(recorder, NO_CHANNEL, &is_ready, error))
            return false;
    }
    if (recorder->stop_cause != STOP_NONE)
        return true;
    since = steady_seconds();
    struct error refusal = {0}; /* it may be ending already, from the same Ctrl+C */
    if (recorder->merger.plan->sessions[SESSION_SNAPSHOT].providers.count > 0 &&
        recorder->snapshot_attempts == 0 && !take_snapshot(recorder, &refusal) &&
        refusal.kind != ERROR_TARGET) {
        *error = refusal;
        return false;
    }
    recorder->merger.is_holding = false;
    for (bool is_ready; recorder->stop_cause == STOP_NONE && steady_seconds() - since < DELIVERY_MS / 1000.0;)
        if (!serve_channels(recorder, NO_CHANNEL, &is_ready, error))
            return false;
    if (recorder->stop_cause == STOP_NONE)
        launch_ask_to_end(&recorder->target.launch);
    return true;
}

static bool prepare_for_shutdown_of_tree(struct recorder *recorder, struct error *error)
{
    const struct tree_place *place = recorder->target.place;
    if (!place || !atomic_load(&place->shutdown->is_coming) || atomic_load(place->is_ready_for_signal) ||
        atomic_load(&place->shutdown->signalled_at) > 0)
        return true;
    bool ok = begin_shutdown(recorder, error);
    atomic_store(place->is_ready_for_signal, true);
    return ok;
}

/* When the process was asked to end, or 0. */
static double time_of_signal(const struct target *target)
{
    if (!target->place)
        return target->launch.asked_at;
    return atomic_load(target->place->is_ready_for_signal)
               ? atomic_load(&target->place->shutdown->signalled_at)
               : 0;
}

static bool await_stop(struct recorder *recorder, struct error *error)
{
    struct launch *launch = &recorder->target.launch;
    for (bool is_ready; recorder->stop_cause == STOP_NONE;) {
        if (!serve_channels(recorder, NO_CHANNEL, &is_ready, error))
            return false;
        if (!prepare_for_shutdown_of_tree(recorder, error))
            return false;
        if (recorder->stop_request != REQUEST_STOP || recorder->stop_cause != STOP_NONE)
            continue;
        if (launch->asked_at == 0 && !begin_shutdown(recorder, error))
            return false;
        if (launch_time_left(launch) == 0 && (launch->asked_at == 0 || launch_is_running(launch)))
            note_stop(recorder, STOP_ASKED);
    }
    return true;
}

/* The snapshot comes last: what is compiled before it is in it, and what is compiled after has events. */
static bool record(struct recorder *recorder, struct error *error)
{
    const struct session_request *requests = recorder->merger.plan->sessions;
    for (int kind = 0; kind < SESSION_SNAPSHOT; kind++)
        if (requests[kind].providers.count > 0 &&
            !start_session(recorder, (enum session_kind)kind, &requests[kind], error))
            return false;
    if (recorder->merger.sampler && !kernel_sampler_start(recorder->merger.sampler))
        return false;
    recorder->started = steady_seconds();
    recorder->phase = PHASE_RECORDING;
    recorder->records_shutdown = recorder->target.launch.child.pid != 0;
    struct reply reply; /* a runtime that was not suspended, or cannot be, does nothing */
    const struct tree_place *place = recorder->target.place;
    if (place && place->is_suspended) {
        resume_over(place->connection);
    } else if (recorder->resumes) {
        protocol_encode_resume(&recorder->message);
        if (!command(recorder, &reply, NULL, error))
            return false;
    }
    if (requests[SESSION_SNAPSHOT].providers.count > 0 && !recorder->target.is_new &&
        !take_snapshot(recorder, error))
        return false;
    return (recorder->target.is_new || take_stacks(recorder, error)) && await_stop(recorder, error);
}

/* Sessions that could not be stopped get a request that waits until the process runs again. */
static void leave_sessions(struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->merger.session_count; i++)
        if (!recorder->merger.sessions[i].has_ended)
            session_leave(&recorder->merger.sessions[i]);
    exit_messages_end(&recorder->target.exit_messages);
}

/* The other end of a port can be a router, whose end says nothing of the runtime's. */
static bool find_cause_of_end(struct recorder *recorder)
{
    struct target *target = &recorder->target;
    const struct reader *first = recorder->merger.sessions[0].reader;
    if (recorder->stop_cause < STOP_TARGET_EXITED || !first || first->header.pid != target->own_pid)
        return true;
    bool ok = death_watch_conclude(&target->death, &target->launch.child,
                                   recorder->stop_cause == STOP_TARGET_DIED, &recorder->converter);
    if (death_watch_found_crash(&target->death))
        recorder->stop_cause = STOP_TARGET_DIED;
    return ok;
}

/* The end of a command that was asked to end is a stop on request, unless it crashed. */
static void judge_shutdown(struct recorder *recorder)
{
    struct child *child = &recorder->target.launch.child;
    bool has_died = recorder->stop_cause == STOP_TARGET_DIED;
    struct exit_facts facts = recorder->target.death.facts;
    /* A script that got the signal too says nothing of the program behind it. */
    if (!recorder->target.death.has_concluded || facts.status == -1)
        facts = child->pid != 0 && child_await(child, EXIT_STATUS_SECONDS) &&
                        (child->signal == 0 || child->pid == recorder->target.endpoint.pid)
                    ? exit_facts_of(child->status, (uint32_t)child->signal)
                    : exit_facts_of(-1, 0);
    bool has_status = facts.status != -1;
    recorder->has_failed_shutdown = death_watch_found_crash(&recorder->target.death) ||
                                    (has_status && !facts.is_interruption && (has_died || facts.signal != 0));
    bool died_late =
        !has_status && has_died && recorder->stopped - time_of_signal(&recorder->target) >= SIGNAL_SECONDS;
    recorder->stop_cause = recorder->has_failed_shutdown || died_late ? STOP_TARGET_DIED : STOP_ASKED;
}

bool recorder_run(struct recorder *recorder, struct error *error)
{
    struct session_merger *merger = &recorder->merger;
    bool ok = record(recorder, error);
    ok = session_merger_stop_sampler(merger, has_lost_target(recorder)) && ok;
    recorder->stopped = recorder->stopped > 0 ? recorder->stopped : steady_seconds();
    recorder->phase = PHASE_STOPPING;
    merger->is_holding = true;
    struct error later = {0};
    for (size_t i = 0; i < merger->session_count && !recorder->is_abandoned; i++)
        recorder->is_abandoned = !stop_session(recorder, &merger->sessions[i], &later);
    if (has_lost_target(recorder) && recorder->stop_cause != STOP_OUTPUT_FAILED &&
        (ok || error->kind == ERROR_TARGET)) {
        recorder->stop_cause = STOP_TARGET_DIED;
        session_merger_note_death(merger, recorder->stopped);
    }
    leave_sessions(recorder);
    bool has_cause = find_cause_of_end(recorder);
    if (time_of_signal(&recorder->target) > 0 && recorder->stop_cause >= STOP_TARGET_EXITED)
        judge_shutdown(recorder);
    /* A command that the process did not live to answer, or that the user gave up on, is no failure. */
    bool is_harmless = !ok && error->kind == ERROR_TARGET && recorder->started > 0 &&
                       (recorder->stop_cause >= STOP_TARGET_EXITED || recorder->stop_cause == STOP_ASKED);
    note_stop(recorder, STOP_ERROR);
    return session_merger_write_all(merger) && has_cause && exit_note_write(recorder) &&
           (ok || is_harmless) &&
           (merger->journal->writer ||
            error_set(error, ERROR_TARGET,
                      "the process sent nothing, so no file was written; its runtime may still be suspended, "
                      "by --resume-runtime false or for another diagnostic port"));
}
