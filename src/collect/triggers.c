#include "collect/triggers.h"

#include "collect/numbered_path.h"
#include "collect/run_notes.h"
#include "collect/window_save.h"
#include "decode/recorded_trigger.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/now.h"
#include "os/running.h"

#include <math.h>

enum {
    DEFAULT_MAX_SAVES = 10,
    DEFAULT_QUIET_SECONDS = 60,
    SIGNAL_REST_SECONDS = 2,
    FINISH_CHECK_MS = 20,
    /* An idle process sends no event to show that all earlier ones have come. */
    MAX_CATCH_UP_SECONDS = 2,
};

void triggers_init(struct triggers *triggers, const struct trigger_options *options)
{
    *triggers = (struct triggers){.options = *options};
    if (options->max_saves == 0)
        triggers->options.max_saves = DEFAULT_MAX_SAVES;
    if (options->quiet_seconds == 0)
        triggers->options.quiet_seconds = DEFAULT_QUIET_SECONDS;
    triggers->status.takes_commands =
        options->takes_commands && save_port_open(&triggers->port, &triggers->failure);
    if (options->takes_commands && !triggers->status.takes_commands) {
        triggers->status.failures++;
        triggers->status.failure = triggers->failure.message;
    }
}

void triggers_deinit(struct triggers *triggers)
{
    save_port_close(&triggers->port);
    buffer_deinit(&triggers->stem);
    buffer_deinit(&triggers->unfinished_path);
    buffer_deinit(&triggers->path);
    buffer_deinit(&triggers->reason);
}

void triggers_begin(struct triggers *triggers)
{
    triggers->stage = STAGE_OPEN;
    triggers->names = (struct catch_up){0};
    triggers->snapshots = 0;
}

static bool is_request(enum trigger_kind kind)
{
    return kind == TRIGGER_SIGNAL || kind == TRIGGER_COMMAND;
}

static uint32_t *saves_like(struct triggers *triggers, enum trigger_kind kind)
{
    return is_request(kind) ? &triggers->saves_on_request : &triggers->saves_by_rules;
}

/* Call it with the cause in triggers->failure. */
static void note_failure(struct triggers *triggers, enum client_state clients)
{
    triggers->status.failures++;
    triggers->status.failure = *triggers->failure.message ? triggers->failure.message : "out of memory";
    save_port_answer(&triggers->port, clients, false, triggers->status.failure);
}

/* A trigger that keeps coming rests twice as long after each save, so that files remain for later trouble. */
static bool has_rested(struct trigger_slot *slot, double quiet_seconds, double now)
{
    bool is_new = slot->last_seen == 0 || now - slot->last_seen >= quiet_seconds;
    slot->last_seen = now;
    if (!is_new && now - slot->last_saved < slot->rest)
        return false;
    slot->rest = is_new ? quiet_seconds : 2 * slot->rest;
    slot->last_saved = now;
    return true;
}

static void offer(struct triggers *triggers, const struct trigger *trigger)
{
    struct trigger_slot *slot = &triggers->slots[trigger->kind];
    double now = steady_seconds();
    /* One that is pending serves for this one too. */
    if (slot->pending.kind != TRIGGER_NONE ||
        (trigger->kind == TRIGGER_SIGNAL && !has_rested(slot, SIGNAL_REST_SECONDS, now)) ||
        (!is_request(trigger->kind) && !has_rested(slot, triggers->options.quiet_seconds, now)))
        return;
    uint32_t *saves = saves_like(triggers, trigger->kind);
    if (*saves == triggers->options.max_saves) {
        error_set(
            &triggers->failure, ERROR_TARGET,
            "nothing was saved for the %s: the recorder has reached its limit of %u such files (--max-saves)",
            is_request(trigger->kind) ? "request" : "trigger", *saves);
        note_failure(triggers, CLIENT_ASKING);
        return;
    }
    ++*saves;
    slot->pending = *trigger;
    slot->pending_since = now;
}

void triggers_request(struct triggers *triggers)
{
    offer(triggers, &(struct trigger){.kind = TRIGGER_SIGNAL});
}

static void gather(struct triggers *triggers, struct recorder *recorder)
{
    struct trigger_rules *rules = recorder->merger.trigger_rules;
    if (recorder->phase == PHASE_RECORDING && recorder->processor_time > 0)
        trigger_rules_see_cpu(
            rules, (struct cpu_reading){recorder->last_tick, processor_seconds(recorder->processor_time)});
    for (struct trigger *found = rules->found; found < rules->found + TRIGGER_KIND_COUNT; found++) {
        if (found->kind != TRIGGER_NONE)
            offer(triggers, found);
        found->kind = TRIGGER_NONE;
    }
    if (save_port_look(&triggers->port))
        offer(triggers, &(struct trigger){.kind = TRIGGER_COMMAND});
}

static bool is_of_event(enum trigger_kind kind)
{
    return !is_request(kind) && kind != TRIGGER_CPU;
}

/* A trigger that is no event is placed on the runtime's clock by the newest event and how long ago that came.
 */
static void place_in_time(struct trigger_slot *slot, const struct session_merger *merger)
{
    struct trigger *trigger = &slot->pending;
    const struct trace_clock *clock = &merger->sessions[0].reader->header.clock;
    if (is_of_event(trigger->kind) || trigger->time.until != 0)
        return;
    double late = merger->sampler ? 0 : slot->pending_since - merger->latest_came_at;
    int64_t now = merger->sampler ? kernel_sampler_time(merger->sampler) : merger->latest[0];
    double seconds = clock_seconds(clock, max_i64(now, clock->start_ticks)) + (late > 0 ? late : 0);
    trigger->time = (struct time_span){clock_ticks_at(clock, seconds - (double)trigger->duration_ns / 1e9),
                                       clock_ticks_at(clock, seconds)};
}

/* A window without the whole snapshot would lack the names of the code that was there before it. */
static void watch_snapshots(struct triggers *triggers, const struct recorder *recorder)
{
    const struct session_merger *merger = &recorder->merger;
    bool is_due = merger->plan->sessions[SESSION_SNAPSHOT].providers.count > 0 && !recorder->target.is_new &&
                  recorder->snapshot_attempts == 0;
    if (is_due || merger->is_holding)
        triggers->names = (struct catch_up){INT64_MAX, INFINITY};
    else if (triggers->names.time == INT64_MAX || triggers->snapshots != recorder->snapshot_attempts)
        triggers->names = (struct catch_up){merger->latest[0], steady_seconds()};
    triggers->snapshots = recorder->snapshot_attempts;
}

static bool has_caught_up(const struct journal *journal, struct catch_up goal)
{
    return journal->latest >= goal.time || steady_seconds() - goal.since > MAX_CATCH_UP_SECONDS;
}

static bool is_ready(const struct triggers *triggers, const struct trigger_slot *slot,
                     const struct journal *journal)
{
    struct catch_up trigger = {slot->pending.time.until, slot->pending_since};
    return triggers->stage == STAGE_WRITTEN ||
           (has_caught_up(journal, triggers->names) &&
            (is_of_event(slot->pending.kind) || has_caught_up(journal, trigger)));
}

static bool start_save(struct triggers *triggers, struct recorder *recorder, const char *recording_path)
{
    static const struct event_type type = {.provider = PROVIDER_JITSTACK,
                                           .id = JITSTACK_TRIGGER,
                                           .provider_name = "Jitstack",
                                           .name = "Trigger"};
    const struct trigger *trigger = &triggers->saved_for;
    struct journal *journal = recorder->merger.journal;
    if (journal->output.is_stream)
        return error_set(&triggers->failure, ERROR_UNSUPPORTED, "the window of a stream cannot be saved");
    triggers->stem.size = triggers->unfinished_path.size = 0;
    append_path_stem(&triggers->stem, recording_path);
    append_time_stamp(&triggers->stem);
    buffer_format(&triggers->stem, "_%s", trigger_key(trigger->kind));
    if (!claim_numbered_path(&triggers->unfinished_path, buffer_string(&triggers->stem), "part"))
        return error_from_errno(&triggers->failure, "create", buffer_string(&triggers->unfinished_path));
    const struct trace_header *header = &recorder->merger.sessions[0].reader->header;
    struct buffer payload = {0};
    encode_recorded_trigger(trigger, &recorder->converter, &payload);
    struct event note = note_event(&type, header, journal->latest, buffer_bytes(&payload));
    const char *path = buffer_string(&triggers->unfinished_path);
    if (!payload.failed)
        triggers->save = window_save_start(journal, path, (struct output_guard){0},
                                           is_request(trigger->kind) ? RECORDED_ASKED : RECORDED_EVENT, &note,
                                           &triggers->failure);
    buffer_deinit(&payload);
    if (!triggers->save)
        path_remove(path);
    return triggers->save;
}

static void finish_save(struct triggers *triggers)
{
    struct buffer path = {0};
    const char *unfinished = buffer_string(&triggers->unfinished_path);
    triggers->failure = (struct error){0};
    bool ok = window_save_finish(triggers->save, &triggers->failure) &&
              (rename_to_numbered_path(unfinished, &path, buffer_string(&triggers->stem), "nettrace") ||
               error_from_errno(&triggers->failure, "create", buffer_string(&path)));
    triggers->save = NULL;
    if (!ok) {
        path_remove(unfinished);
        --*saves_like(triggers, triggers->saved_for.kind);
        note_failure(triggers, CLIENT_BEING_SERVED);
        buffer_deinit(&path);
        return;
    }
    buffer_deinit(&triggers->path);
    triggers->path = path;
    triggers->reason.size = 0;
    write_trigger_phrase(&triggers->reason, &triggers->saved_for);
    triggers->status.count++;
    triggers->status.path = buffer_string(&triggers->path);
    triggers->status.reason = buffer_string(&triggers->reason);
    path_sync_folder(triggers->status.path);
    struct buffer absolute = {0}; /* the client has another working folder */
    save_port_answer(&triggers->port, CLIENT_BEING_SERVED, true,
                     path_resolve(triggers->status.path, &absolute) ? buffer_string(&absolute)
                                                                    : triggers->status.path);
    buffer_deinit(&absolute);
}

static bool has_window(const struct triggers *triggers, const struct recorder *recorder)
{
    return recorder->merger.journal && recorder->merger.journal->writer && triggers->stage != STAGE_CLOSED;
}

static void take_up(struct triggers *triggers, struct trigger_slot *slot, struct recorder *recorder,
                    const char *recording_path)
{
    triggers->saved_for = slot->pending;
    slot->pending = (struct trigger){0};
    if (triggers->saved_for.kind == TRIGGER_COMMAND)
        save_port_begin_serving(&triggers->port);
    triggers->failure = (struct error){0};
    if (!has_window(triggers, recorder))
        error_set(&triggers->failure, ERROR_TARGET, "nothing was saved: no process is being recorded");
    else if (start_save(triggers, recorder, recording_path))
        return;
    --*saves_like(triggers, triggers->saved_for.kind);
    note_failure(triggers, CLIENT_BEING_SERVED);
}

void triggers_tick(struct triggers *triggers, struct recorder *recorder, const char *recording_path)
{
    gather(triggers, recorder);
    watch_snapshots(triggers, recorder);
    if (triggers->save && window_save_is_done(triggers->save))
        finish_save(triggers);
    for (struct trigger_slot *slot = triggers->slots; slot < triggers->slots + TRIGGER_KIND_COUNT; slot++) {
        if (slot->pending.kind == TRIGGER_NONE)
            continue;
        if (has_window(triggers, recorder))
            place_in_time(slot, &recorder->merger);
        /* A recording that has begun has its file in a moment. */
        if (!triggers->save &&
            (has_window(triggers, recorder) ? is_ready(triggers, slot, recorder->merger.journal)
                                            : recorder->phase != PHASE_RECORDING))
            take_up(triggers, slot, recorder, recording_path);
    }
}

static bool are_busy(const struct triggers *triggers)
{
    bool is_busy = triggers->save;
    for (size_t i = 0; i < TRIGGER_KIND_COUNT; i++)
        is_busy |= triggers->slots[i].pending.kind != TRIGGER_NONE;
    return is_busy;
}

void triggers_finish(struct triggers *triggers, struct recorder *recorder)
{
    triggers->stage = STAGE_WRITTEN;
    for (recorder_ask(recorder); are_busy(triggers); recorder_ask(recorder))
        channels_await(NULL, 0, FINISH_CHECK_MS);
    triggers->stage = STAGE_CLOSED;
}
