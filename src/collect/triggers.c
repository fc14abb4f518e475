#include "collect/triggers.h"

#include "collect/numbered_path.h"
#include "os/folder.h"
#include "os/now.h"

enum {
    DEFAULT_MAX_SAVES = 10,
    DEFAULT_QUIET_SECONDS = 60,
    SIGNAL_REST_SECONDS = 2,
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

static uint32_t *saves_like(struct triggers *triggers, enum trigger_kind kind)
{
    return trigger_is_request(kind) ? &triggers->saves_on_request : &triggers->saves_by_rules;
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

void triggers_offer(struct triggers *triggers, const struct trigger *trigger)
{
    struct trigger_slot *slot = &triggers->slots[trigger->kind];
    double now = steady_seconds();
    /* One that is pending serves for this one too. */
    if (slot->pending.kind != TRIGGER_NONE ||
        (trigger->kind == TRIGGER_SIGNAL && !has_rested(slot, SIGNAL_REST_SECONDS, now)) ||
        (!trigger_is_request(trigger->kind) && !has_rested(slot, triggers->options.quiet_seconds, now)))
        return;
    uint32_t *saves = saves_like(triggers, trigger->kind);
    if (*saves == triggers->options.max_saves) {
        error_set(
            &triggers->failure, ERROR_TARGET,
            "nothing was saved for the %s: the recorder has reached its limit of %u such files (--max-saves)",
            trigger_is_request(trigger->kind) ? "request" : "trigger", *saves);
        note_failure(triggers, CLIENT_ASKING);
        return;
    }
    ++*saves;
    slot->pending = *trigger;
    slot->pending_since = now;
}

void triggers_request(struct triggers *triggers)
{
    triggers_offer(triggers, &(struct trigger){.kind = TRIGGER_SIGNAL});
}

void triggers_look(struct triggers *triggers)
{
    if (save_port_look(&triggers->port))
        triggers_offer(triggers, &(struct trigger){.kind = TRIGGER_COMMAND});
}

bool triggers_are_busy(const struct triggers *triggers)
{
    bool is_busy = triggers->saved_for.kind != TRIGGER_NONE;
    for (size_t i = 0; i < TRIGGER_KIND_COUNT; i++)
        is_busy |= triggers->slots[i].pending.kind != TRIGGER_NONE;
    return is_busy;
}

static void give_up_save(struct triggers *triggers)
{
    --*saves_like(triggers, triggers->saved_for.kind);
    triggers->saved_for.kind = TRIGGER_NONE;
    note_failure(triggers, CLIENT_BEING_SERVED);
}

static bool claim_path(struct triggers *triggers, const struct output *recording, const char *recording_path)
{
    if (!recording)
        return error_set(&triggers->failure, ERROR_TARGET, "nothing was saved: no process is being recorded");
    if (recording->is_stream)
        return error_set(&triggers->failure, ERROR_UNSUPPORTED, "the window of a stream cannot be saved");
    triggers->stem.size = triggers->unfinished_path.size = 0;
    append_path_stem(&triggers->stem, recording_path);
    append_time_stamp(&triggers->stem);
    buffer_format(&triggers->stem, "_%s", trigger_key(triggers->saved_for.kind));
    return claim_numbered_path(&triggers->unfinished_path, buffer_string(&triggers->stem), "part") ||
           error_from_errno(&triggers->failure, "create", buffer_string(&triggers->unfinished_path));
}

const char *triggers_start_save(struct triggers *triggers, struct trigger_slot *slot,
                                const struct output *recording, const char *recording_path)
{
    triggers->saved_for = slot->pending;
    slot->pending = (struct trigger){0};
    if (triggers->saved_for.kind == TRIGGER_COMMAND)
        save_port_begin_serving(&triggers->port);
    triggers->failure = (struct error){0};
    if (claim_path(triggers, recording, recording_path))
        return buffer_string(&triggers->unfinished_path);
    give_up_save(triggers);
    return NULL;
}

void triggers_end_save(struct triggers *triggers, bool is_written, const char *place)
{
    struct buffer path = {0};
    const char *unfinished = buffer_string(&triggers->unfinished_path);
    if (!is_written ||
        !(rename_to_numbered_path(unfinished, &path, buffer_string(&triggers->stem), "nettrace") ||
          error_from_errno(&triggers->failure, "create", buffer_string(&path)))) {
        path_remove(unfinished);
        give_up_save(triggers);
        buffer_deinit(&path);
        return;
    }
    buffer_deinit(&triggers->path);
    triggers->path = path;
    triggers->reason.size = 0;
    write_trigger_phrase(&triggers->reason, &triggers->saved_for);
    buffer_text(&triggers->reason, place);
    triggers->saved_for.kind = TRIGGER_NONE;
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
