/* Saves the window of one process's recording: for its own triggers, or as a part of a tree's window. */
#ifndef JITSTACK_COLLECT_PROCESS_SAVES_H
#define JITSTACK_COLLECT_PROCESS_SAVES_H

#include "collect/recorder.h"
#include "collect/triggers.h"

#include <stdatomic.h>

/* What a tree asks of one of its processes. */
struct save_order {
    struct trigger trigger;
    bool has_note; /* the trigger is a request, or happened in this process */
    struct buffer path;

    bool is_answered; /* false if the recording was closed first */
    bool is_saved;
    struct error error;
};

/* Between a tree's thread and that of one of its processes. */
struct save_mailbox {
    struct trigger found[TRIGGER_KIND_COUNT]; /* each is the tree's while its flag is set */
    atomic_bool has_found[TRIGGER_KIND_COUNT];
    atomic_bool is_wanted;              /* one of them is pending, so the recording is not to be closed */
    _Atomic(struct save_order *) order; /* is the process's until it clears this */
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

/* Zero it, and set the recorder and one of the next two. */
struct process_saves {
    struct recorder *recorder;
    struct triggers *triggers;
    struct save_mailbox *mailbox;

    enum journal_stage stage;
    struct catch_up names; /* the end of the last snapshot */
    unsigned snapshots;
    struct trigger_slot ordered;
    struct window_save *save; /* under way, or NULL */
};

/* Call it about ten times a second. It finishes one save at most, which the triggers' status then tells. */
void process_saves_tick(struct process_saves *saves, const char *recording_path);
/* Makes the saves that are due, before the journal is finished. The recorder's `ask` must call the tick. */
void process_saves_finish(struct process_saves *saves);

#endif
