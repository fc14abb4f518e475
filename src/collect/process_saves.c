#include "collect/process_saves.h"

#include "collect/run_notes.h"
#include "collect/window_save.h"
#include "decode/recorded_trigger.h"
#include "os/channel.h"
#include "os/now.h"
#include "os/running.h"

#include <math.h>

enum {
    FINISH_CHECK_MS = 20,
    /* An idle process sends no event to show that all earlier ones have come. */
    MAX_CATCH_UP_SECONDS = 2,
};

static void post(struct save_mailbox *mailbox, const struct trigger *trigger)
{
    if (atomic_load(&mailbox->has_found[trigger->kind]))
        return;
    mailbox->found[trigger->kind] = *trigger;
    atomic_store(&mailbox->has_found[trigger->kind], true);
}

static void gather(struct process_saves *saves)
{
    const struct recorder *recorder = saves->recorder;
    struct trigger_rules *rules = recorder->merger.trigger_rules;
    if (recorder->phase == PHASE_RECORDING && recorder->processor_time > 0)
        trigger_rules_see_cpu(
            rules, (struct cpu_reading){recorder->last_tick, processor_seconds(recorder->processor_time)});
    for (struct trigger *found = rules->found; found < rules->found + TRIGGER_KIND_COUNT; found++) {
        if (found->kind != TRIGGER_NONE && saves->mailbox)
            post(saves->mailbox, found);
        else if (found->kind != TRIGGER_NONE)
            triggers_offer(saves->triggers, found);
        found->kind = TRIGGER_NONE;
    }
}

static bool is_of_event(enum trigger_kind kind)
{
    return !trigger_is_request(kind) && kind != TRIGGER_CPU;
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
static void watch_snapshots(struct process_saves *saves)
{
    const struct recorder *recorder = saves->recorder;
    const struct session_merger *merger = &recorder->merger;
    bool is_due = merger->plan->sessions[SESSION_SNAPSHOT].providers.count > 0 && !recorder->target.is_new &&
                  recorder->snapshot_attempts == 0;
    if (is_due || merger->is_holding)
        saves->names = (struct catch_up){INT64_MAX, INFINITY};
    else if (saves->names.time == INT64_MAX || saves->snapshots != recorder->snapshot_attempts)
        saves->names = (struct catch_up){merger->latest[0], steady_seconds()};
    saves->snapshots = recorder->snapshot_attempts;
}

static bool has_caught_up(const struct journal *journal, struct catch_up goal)
{
    return journal->latest >= goal.time || steady_seconds() - goal.since > MAX_CATCH_UP_SECONDS;
}

static bool has_window(const struct process_saves *saves)
{
    const struct journal *journal = saves->recorder->merger.journal;
    return journal && journal->writer && saves->stage != STAGE_CLOSED;
}

static bool is_ready(const struct process_saves *saves, const struct trigger_slot *slot)
{
    const struct journal *journal = saves->recorder->merger.journal;
    struct catch_up trigger = {slot->pending.time.until, slot->pending_since};
    return saves->stage == STAGE_WRITTEN ||
           (has_caught_up(journal, saves->names) &&
            (is_of_event(slot->pending.kind) || has_caught_up(journal, trigger)));
}

/* A window that reaches the process's death lacks its last events, as the recording does. */
static enum recorded_cause ending_of_window(const struct process_saves *saves, const struct trigger *trigger)
{
    if (saves->stage == STAGE_WRITTEN && saves->recorder->stop_cause == STOP_TARGET_DIED)
        return RECORDED_TARGET_DIED;
    return trigger_is_request(trigger->kind) ? RECORDED_ASKED : RECORDED_EVENT;
}

static bool start_save(struct process_saves *saves, const struct trigger *trigger, bool has_note,
                       const char *path, struct error *error)
{
    static const struct event_type type = {.provider = PROVIDER_JITSTACK,
                                           .id = JITSTACK_TRIGGER,
                                           .provider_name = "Jitstack",
                                           .name = "Trigger"};
    struct session_merger *merger = &saves->recorder->merger;
    struct buffer payload = {0};
    encode_recorded_trigger(trigger, &saves->recorder->converter, &payload);
    struct event note = note_event(&type, &merger->sessions[0].reader->header, merger->journal->latest,
                                   buffer_bytes(&payload));
    if (!payload.failed)
        saves->save = window_save_start(merger->journal, path, (struct output_guard){0},
                                        ending_of_window(saves, trigger), has_note ? &note : NULL, error);
    buffer_deinit(&payload);
    return saves->save;
}

static bool finish_save(struct process_saves *saves, struct error *error)
{
    *error = (struct error){0};
    bool is_written = window_save_finish(saves->save, error);
    saves->save = NULL;
    return is_written;
}

static void serve_triggers(struct process_saves *saves, const char *recording_path)
{
    struct triggers *triggers = saves->triggers;
    const struct recorder *recorder = saves->recorder;
    triggers_look(triggers);
    if (saves->save && window_save_is_done(saves->save))
        triggers_end_save(triggers, finish_save(saves, &triggers->failure), "");
    for (struct trigger_slot *slot = triggers->slots; slot < triggers->slots + TRIGGER_KIND_COUNT; slot++) {
        if (slot->pending.kind == TRIGGER_NONE)
            continue;
        if (has_window(saves))
            place_in_time(slot, &recorder->merger);
        /* A recording that has begun has its file in a moment. */
        if (saves->save || (has_window(saves) ? !is_ready(saves, slot) : recorder->phase == PHASE_RECORDING))
            continue;
        const char *path = triggers_start_save(
            triggers, slot, has_window(saves) ? &recorder->merger.journal->output : NULL, recording_path);
        if (path && !start_save(saves, &triggers->saved_for, true, path, &triggers->failure))
            triggers_end_save(triggers, false, "");
    }
}

static void answer(struct process_saves *saves, struct save_order *order, bool is_saved)
{
    order->is_answered = true;
    order->is_saved = is_saved;
    saves->ordered = (struct trigger_slot){0};
    atomic_store(&saves->mailbox->order, NULL);
}

static void serve_tree(struct process_saves *saves)
{
    struct save_order *order = atomic_load(&saves->mailbox->order);
    struct trigger_slot *slot = &saves->ordered;
    if (!order || !has_window(saves))
        return;
    if (saves->save) {
        if (window_save_is_done(saves->save))
            answer(saves, order, finish_save(saves, &order->error));
        return;
    }
    /* Another process's trigger is waited for as a request is, so that this window reaches its time. */
    if (slot->pending.kind == TRIGGER_NONE)
        *slot = (struct trigger_slot){.pending = order->has_note ? order->trigger
                                                                 : (struct trigger){.kind = TRIGGER_SIGNAL},
                                      .pending_since = steady_seconds()};
    place_in_time(slot, &saves->recorder->merger);
    if (is_ready(saves, slot) && !start_save(saves, order->has_note ? &slot->pending : &order->trigger,
                                             order->has_note, buffer_string(&order->path), &order->error))
        answer(saves, order, false);
}

void process_saves_tick(struct process_saves *saves, const char *recording_path)
{
    gather(saves);
    watch_snapshots(saves);
    if (saves->mailbox)
        serve_tree(saves);
    else
        serve_triggers(saves, recording_path);
}

/* The tree sets each of these before it clears the one before. */
static bool is_needed_by_tree(struct save_mailbox *mailbox)
{
    for (size_t i = 0; i < TRIGGER_KIND_COUNT; i++)
        if (atomic_load(&mailbox->has_found[i]))
            return true;
    return atomic_load(&mailbox->is_wanted) || atomic_load(&mailbox->order);
}

void process_saves_finish(struct process_saves *saves)
{
    saves->stage = STAGE_WRITTEN;
    for (recorder_ask(saves->recorder);
         saves->mailbox ? is_needed_by_tree(saves->mailbox) : triggers_are_busy(saves->triggers);
         recorder_ask(saves->recorder))
        channels_await(NULL, 0, FINISH_CHECK_MS);
    saves->stage = STAGE_CLOSED;
}
