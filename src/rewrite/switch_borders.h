/* Keeps the states of Linux threads when a trace is cut to a span of time. A thread's state lasts until its
 * next switch, so it is told again at the span's start, and ended at its end. */
#ifndef JITSTACK_REWRITE_SWITCH_BORDERS_H
#define JITSTACK_REWRITE_SWITCH_BORDERS_H

#include "base/buffer.h"
#include "base/id_map.h"
#include "event/recording.h"
#include "model/time_span.h"

/* Zero it and set the first three members. */
struct switch_borders {
    struct time_span span;
    event_visitor *visit;
    void *context;
    VECTOR(struct border_thread) threads;
    struct id_map by_id;
    bool has_begun;
    bool has_ended;
};

void switch_borders_deinit(struct switch_borders *borders);
/* For each event in time order, before it is passed on. `is_taken` is whether it would be, in the span. */
bool switch_borders_add(struct switch_borders *borders, const struct event *event, bool is_taken);

#endif
