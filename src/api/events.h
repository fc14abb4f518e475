/* Shows a trace's events to a caller. */
#ifndef JITSTACK_API_EVENTS_H
#define JITSTACK_API_EVENTS_H

#include "api/api.h"
#include "export/event_writer.h"

/* What stands behind a public event. */
struct shown_event {
    jst_event event;
    const struct decoded_event *decoded;
    struct event_context context;
    struct listing *listing;
};

/* Returns false to fail the pass. */
typedef bool shown_event_visitor(void *context, const struct shown_event *event);

/* Every event in time order, each with all that a writer needs. */
bool api_show_events(struct trace *trace, shown_event_visitor *visit, void *context, struct error *error);

#endif
