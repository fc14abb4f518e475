/* Decides which triggers get a file, and saves the window for them, one at a time. The limits hold for all
 * the lives of a process together. */
#ifndef JITSTACK_COLLECT_TRIGGERS_H
#define JITSTACK_COLLECT_TRIGGERS_H

#include "collect/recorder.h"
#include "collect/save_port.h"
#include "collect/trigger_rules.h"

struct trigger_options {
    struct trigger_choice rules;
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

/* A time up to which the journal is to have its events. */
struct catch_up {
    int64_t time;
    double since; /* in steady seconds */
};

enum journal_stage {
    STAGE_OPEN,
    STAGE_WRITTEN, /* it has all its events */
    STAGE_CLOSED,
};

struct triggers {
    struct trigger_options options;
    enum journal_stage stage;
    struct save_port port;
    struct trigger_slot slots[TRIGGER_KIND_COUNT];
    uint32_t saves_by_rules; /* these two count the pending ones too */
    uint32_t saves_on_request;

    struct catch_up names; /* the end of the last snapshot */
    unsigned snapshots;

    struct window_save *save; /* under way, or NULL */
    struct trigger saved_for;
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
/* Before each recording. */
void triggers_begin(struct triggers *triggers);
/* As a signal does. */
void triggers_request(struct triggers *triggers);
/* Call it about ten times a second. It finishes one save at most, which the status then tells. */
void triggers_tick(struct triggers *triggers, struct recorder *recorder, const char *recording_path);
/* Makes the saves that are due, before the journal is finished. The recorder's `ask` must call the tick. */
void triggers_finish(struct triggers *triggers, struct recorder *recorder);

#endif
