/* What each thread of a recording was last doing, so that a copy can begin or end in the middle of its wait.
 */
#ifndef JITSTACK_COLLECT_LAST_STATES_H
#define JITSTACK_COLLECT_LAST_STATES_H

#include "base/id_map.h"
#include "base/vector.h"
#include "event/writer.h"

/* A zeroed one is empty. The types of the events that it is given must outlive it. */
struct last_states {
    VECTOR(struct last_state) threads;
    struct id_map by_tid;
};

void last_states_deinit(struct last_states *states);
bool last_states_add(struct last_states *states, const struct event *event);
/* Both are false also if a write fails. The first begins each state and wait anew at that time. */
bool last_states_write_opening(const struct last_states *states, int64_t time, struct writer *writer);
/* Says that the recording of each thread ends at that time. */
bool last_states_write_closing(const struct last_states *states, int64_t time, struct writer *writer);

#endif
