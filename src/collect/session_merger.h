/* Reads the streams of several sessions as they arrive, and passes their events on in time order. Sessions
 * are flushed at different moments, so an event is held until the others have had time to deliver older ones.
 */
#ifndef JITSTACK_COLLECT_SESSION_MERGER_H
#define JITSTACK_COLLECT_SESSION_MERGER_H

#include "collect/aot_names.h"
#include "collect/clock_watch.h"
#include "collect/held_files.h"
#include "collect/image_watch.h"
#include "collect/journal.h"
#include "collect/kernel_sampler.h"
#include "collect/late_methods.h"
#include "collect/plan.h"
#include "collect/round_folder.h"
#include "collect/stop_rule.h"
#include "collect/thread_watch.h"
#include "collect/trigger_rules.h"
#include "decode/recorded_run.h"
#include "event/event_queue.h"

enum {
    MAX_SNAPSHOT_ATTEMPTS = 4,
    MAX_STACKS_ATTEMPTS = 3,
    MAX_SESSIONS = SESSION_SNAPSHOT + MAX_SNAPSHOT_ATTEMPTS + MAX_STACKS_ATTEMPTS,
    HELD_TICKS = 3
};

struct session {
    enum session_kind kind;
    uint64_t id;
    struct source *stream;
    struct reader
        *reader; /* NULL until the header has come; kept to the end, as queued events use its types */
    int64_t sorted_until;
    bool is_busy; /* it delivered something during this tick */
    bool has_ended;
    bool was_left;      /* it was not read to its end */
    bool is_superseded; /* a later snapshot replaces it, so its losses do not count */
};

/* Zero it and set the pointers. */
struct session_merger {
    struct collect_plan *plan;
    struct journal *journal;
    struct stop_rule *stop_rule;
    struct trigger_rules *trigger_rules;
    struct session sessions[MAX_SESSIONS];
    size_t session_count;
    struct buffer target_name; /* UTF-16 */
    uint32_t target_pid;       /* in its own namespace */
    struct recorded_origin target_origin;
    struct image_watch images;
    struct aot_names aot;
    struct late_methods late;
    bool knows_first_methods; /* the process was new, or a snapshot has listed them */
    struct source_list held_files;
    struct thread_watch threads;
    uint64_t roll_overs;            /* of the journal, when the threads were last looked at */
    struct kernel_sampler *sampler; /* or NULL */
    int64_t names_until;            /* the time of the main session's latest event */
    int64_t death_time;             /* once the sampler has been stopped by that; otherwise 0 */
    bool has_stacks_of_runtime;
    struct clock_watch clocks;
    struct round_folder rounds;
    struct event_queue queue;
    int64_t latest[HELD_TICKS]; /* the latest time seen: now, and at the last ticks */
    double latest_came_at;      /* in steady seconds */
    bool is_holding;            /* a rundown is under way, whose events all come at its end */
    bool has_met_stop_rule;
};

void session_merger_deinit(struct session_merger *merger);
/* Takes over the channel. NULL when out of memory. */
struct session *session_merger_add(struct session_merger *merger, enum session_kind kind, uint64_t id,
                                   int channel);
/* Call it when the session's channel can be read. */
bool session_merger_receive(struct session_merger *merger, struct session *session, struct error *error);
/* Call it about ten times a second. */
bool session_merger_tick(struct session_merger *merger);
/* The target died at that steady time. If it had long been silent, the recording's end moves on to then. */
void session_merger_note_death(struct session_merger *merger, double died_at);
/* Ends the kernel's sampling, if there is any. */
bool session_merger_stop_sampler(struct session_merger *merger, bool has_process_ended);
/* Writes the events that are still held, once the sessions have ended. */
bool session_merger_write_all(struct session_merger *merger);
/* Leaves out a snapshot that has been or may still be taken again. */
struct file_health session_merger_losses(const struct session_merger *merger);

static inline bool session_has_begun(const struct session *session)
{
    return session->stream->size > 0;
}

/* Closes its channel, since a runtime cannot exit while it waits to write there. */
void session_leave(struct session *session);

/* Whether the runtime ended the stream itself, instead of dying. */
static inline bool session_was_closed(const struct session *session)
{
    return session->has_ended && session->reader && session->reader->health.ending == ENDING_CLOSED;
}

#endif
