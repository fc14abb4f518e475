/* Decides which triggers get a file, one at a time, and names it. The limits hold for all the lives of a
 * process together, and for all the processes of a tree. */
#ifndef JITSTACK_COLLECT_TRIGGERS_H
#define JITSTACK_COLLECT_TRIGGERS_H

#include "collect/save_port.h"
#include "collect/status.h"
#include "model/trigger.h"
#include "os/output.h"

struct trigger_options {
    bool takes_commands;
    uint32_t max_saves; /* by the rules, and as many again on request; 0 is the default */
    double
        quiet_seconds; /* without a trigger of its kind, after which one is saved at once; 0 is the default */
};

/* Of one kind of trigger. */
struct trigger_slot {
    struct trigger pending; /* of the kind TRIGGER_NONE if none is */
    double pending_since;
    double last_seen;
    double last_saved;
    double rest; /* between saves, while the trigger keeps coming */
};

struct triggers {
    struct trigger_options options;
    struct save_port port;
    struct trigger_slot slots[TRIGGER_KIND_COUNT];
    uint32_t saves_by_rules; /* these two count the pending ones too */
    uint32_t saves_on_request;

    struct trigger saved_for; /* of the kind TRIGGER_NONE unless a save is under way */
    struct buffer stem;
    struct buffer unfinished_path;

    struct save_status status;
    struct buffer path;
    struct buffer reason;
    struct error failure;
};

/* A port that cannot be opened is only noted in the status. */
void triggers_init(struct triggers *triggers, const struct trigger_options *options);
void triggers_deinit(struct triggers *triggers);
/* For a copy of the status that outlives the triggers, whose texts they are. */
static inline void save_status_drop_texts(struct save_status *status)
{
    status->path = status->reason = status->failure = NULL;
}
/* Makes it pending, if it is to have a file. */
void triggers_offer(struct triggers *triggers, const struct trigger *trigger);
/* As a signal does. */
void triggers_request(struct triggers *triggers);
/* Takes the requests of `jitstack save`. Call it about ten times a second. */
void triggers_look(struct triggers *triggers);
/* Whether a save is pending or under way. */
bool triggers_are_busy(const struct triggers *triggers);

/* Takes up the slot's trigger, and returns the path to write the window to. NULL if it cannot be saved, which
 * is so without a recording. */
const char *triggers_start_save(struct triggers *triggers, struct trigger_slot *slot,
                                const struct output *recording, const char *recording_path);
/* Gives the file its name, and tells the status and the clients. The cause of a failure must be in
 * triggers->failure. `place` ends the reason. */
void triggers_end_save(struct triggers *triggers, bool is_written, const char *place);

#endif
