/* Visits the selected events of a trace in time order, decoded, and with their process and stack. */
#ifndef JITSTACK_TRACE_EVENT_LISTING_H
#define JITSTACK_TRACE_EVENT_LISTING_H

#include "schema/decoder.h"
#include "trace/event_stacks.h"
#include "trace/filters.h"

/* A zeroed one lists every event, without stacks. */
struct listing_options {
    struct filter_choice filter;
    const char *const *selectors;
    size_t selector_count;
    uint64_t limit; /* 0 for none */
    bool names_stacks;
    bool keeps_raw_stacks; /* in the events, even if they are not named */
    struct name_escaper escaper;
};

struct listed_event {
    const struct decoded_event *decoded;
    const char *process_name;          /* NULL if it is not known */
    const struct event_stacks *stacks; /* whose last answer is this event's */
};

enum listing_step {
    LISTING_GO_ON,
    LISTING_STOP,
    LISTING_FAIL
};

struct listing_visitor {
    enum listing_step (*visit)(void *context, const struct listed_event *event);
    bool (*pause)(void *context); /* optional: a live stream has no more for now; false stops */
    void *context;
};

struct event_listing {
    struct trace *trace;
    struct listing_options options;
    struct filter filter;
    struct selector_list selectors;
    struct event_decoder decoder;
    struct event_stacks stacks;
    struct listing_visitor visitor;
    struct error *error;
    uint64_t count;           /* of the events that were visited */
    uint64_t position;        /* in the current pass, among all events */
    uint64_t resume_position; /* those before it were dealt with by a pass that had to stop */
    bool has_stopped;         /* at the limit, or because no more is wanted */
};

/* Call event_listing_deinit also after a failure, or on a zeroed one. */
bool event_listing_init(struct event_listing *listing, struct trace *trace,
                        const struct listing_options *options, struct error *error);
void event_listing_deinit(struct event_listing *listing);
bool event_listing_run(struct event_listing *listing, struct listing_visitor visitor, struct error *error);

#endif
