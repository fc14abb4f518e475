/* Writes a trace as a callback edits it. Writers need events in time order, so a first pass only notes the
 * edits, and holds the events that get a time of their own. */
#ifndef JITSTACK_REWRITE_RELOG_H
#define JITSTACK_REWRITE_RELOG_H

#include "trace/event_listing.h"

struct relog;

struct relog_options {
    /* Sees each event in time order, and can call the three functions below. False cancels. */
    bool (*edit)(void *context, struct relog *relog, const struct listed_event *event);
    void *context;
    bool compress;
};

struct new_event {
    struct event_type type; /* its provider and GUID follow from `provider_name` */
    double seconds;         /* infinite for after the last event */
    uint32_t pid;
    uint64_t tid;
    struct bytes payload;
};

/* The trace must have its timeline. Sets `*count`, unless that is NULL, to the number of events written. */
bool relog_trace(struct trace *trace, const struct relog_options *options, const char *path, uint64_t *count,
                 struct error *error);

void relog_drop(struct relog *relog);
bool relog_restamp(struct relog *relog, double seconds, struct error *error);
bool relog_inject(struct relog *relog, const struct new_event *given, struct error *error);

#endif
