/* Thread states from the Linux kernel's context switches.
 *
 * Each switch ends its thread's last state. Where two in a row disagree, because one was lost, the time
 * between them counts as blocked, with the reason that switches are missing. Running time is measured by the
 * switches, and each sample gives its stack to what has been measured since the thread's last one. */
#ifndef JITSTACK_METRICS_LINUX_STATES_H
#define JITSTACK_METRICS_LINUX_STATES_H

#include "metrics/runtime_waits.h"

/* Zero it and set the first two members. */
struct linux_states {
    struct state_stream *stream;
    const struct runtime_waits *runtime_waits;
    VECTOR(struct linux_thread) threads; /* by the stack table's ids */
};

void linux_states_deinit(struct linux_states *states);

/* Events must come in time order. */
void linux_states_see(const struct event *event, struct event_tag *tag);
bool linux_states_take(struct linux_states *states, struct event_tag tag, const struct stacked_event *event);
bool linux_states_finish(struct linux_states *states);

#endif
