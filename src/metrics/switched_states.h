/* Thread states from the Windows kernel's context switches.
 *
 * A thread's life in the trace goes from its start or opening rundown record to its exit or the trace's end,
 * and each instant of it gets one state. Where two switches in a row disagree, because one was lost, the time
 * between them counts as blocked, with the reason that switches are missing. Running time is measured by the
 * switches, and each sample gives its stack to what has been measured since the thread's last one. */
#ifndef JITSTACK_METRICS_SWITCHED_STATES_H
#define JITSTACK_METRICS_SWITCHED_STATES_H

#include "metrics/pending_waits.h"
#include "metrics/runtime_waits.h"

/* Zero it and set the first two members. */
struct switched_states {
    struct state_stream *stream;
    const struct runtime_waits *runtime_waits;
    struct pending_waits pending;
    VECTOR(struct switched_thread) threads;
    struct id_map thread_by_tid;
    VECTOR(struct last_switch) by_processor;
    struct id_map thread_by_request; /* of disk transfers under way, for events that name no thread */
    int64_t first_switch_time;       /* if there are processors */
};

void switched_states_deinit(struct switched_states *states);

bool switched_states_see(struct switched_states *states, const struct event *event, struct event_tag *tag);
bool switched_states_take(struct switched_states *states, struct event_tag tag,
                          const struct stacked_event *event);
bool switched_states_finish(struct switched_states *states);

#endif
