/* The list of events in a Chromium file, and the names of its tracks. */
#ifndef JITSTACK_EXPORT_CHROMIUM_EVENTS_H
#define JITSTACK_EXPORT_CHROMIUM_EVENTS_H

#include "export/terms.h"
#include "os/output.h"

/* The list of events that is being written. Zero it and set the first three members. */
struct chromium_events {
    struct subject subject;
    struct output *output;
    struct json json;
    struct id_map pids;
    struct id_map tids;
    struct id_map named_threads;
    struct buffer place; /* the current thread's "pid" and "tid" members */
};

void chromium_events_deinit(struct chromium_events *events);
/* Sets the place. The first time, it also writes the names of the thread and its process. */
bool chromium_events_enter_thread(struct chromium_events *events, uint32_t thread);
/* Leaves open the string that is the one argument. */
void chromium_events_begin_metadata(struct chromium_events *events, const char *kind, const char *argument);

#endif
