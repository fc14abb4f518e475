/* Finds the events that a trim's filters pass over, but without which the selected ones would mislead: the
 * other end of a wait or of a transfer, the event that woke a thread, and the names of files and registry
 * keys. They can come before or after, so the kernel's take a pass of their own. */
#ifndef JITSTACK_REWRITE_NEEDED_EVENTS_H
#define JITSTACK_REWRITE_NEEDED_EVENTS_H

#include "base/buffer.h"
#include "base/id_map.h"
#include "event/recording.h"
#include "model/time_span.h"

enum need {
    NEED_NONE,
    NEED_EVENT,
    NEED_STACK_TOO,
};

/* What the filters make of one event. */
struct event_match {
    bool is_of_owner; /* its process and thread are selected */
    bool is_of_provider;
    bool is_selected;
};

struct need_filter {
    bool (*match)(void *context, const struct event *event, struct event_match *match);
    bool (*takes_thread)(void *context, uint32_t tid, int64_t time);
    void *context;
    struct time_span span;
};

/* Two bits for each event of a pass in time order. A zeroed one is empty. */
struct needed_events {
    struct buffer needs;
};

void needed_events_deinit(struct needed_events *needed);
bool needed_events_find(struct needed_events *needed, struct recording *recording,
                        const struct need_filter *filter, struct error *error);
/* Events are numbered from 1. */
enum need needed_events_get(const struct needed_events *needed, uint64_t number);
/* The buffer remembers a failure. */
void needed_events_mark(struct needed_events *needed, uint64_t number, enum need need);

/* A wait for a lock belongs to the time of its start, so its stop is selected with that and not by its own
 * time. Call it for each event with one `starts`, which is empty at first. It can follow a stream. */
bool match_lock_wait(struct id_map *starts, const struct event *event, struct event_match *match);

/* Sets `*is_needed` for the end of a selected await, which without it would seem to hang. It can come later,
 * and on any thread. Call it like match_lock_wait. */
bool match_await(struct id_map *awaited, const struct event *event, struct event_match match,
                 bool *is_needed);

#endif
