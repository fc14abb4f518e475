/* The stack of each event of a pass in time order, at the moment when the event is read.
 *
 * An ETW event's stack can come any time after it: a kernel half waits until its thread returns to user mode.
 * So those stacks are joined by a pass of their own, which keeps them for a fixed window of events, and which
 * runs again when the caller leaves the window. */
#ifndef JITSTACK_STACKS_STACK_LOOKUP_H
#define JITSTACK_STACKS_STACK_LOOKUP_H

#include "stacks/stack_resolver.h"
#include "stacks/stack_source.h"

struct stack_lookup {
    struct stack_source *source;
    struct time_span span; /* of the events that will be asked about */
    struct stack_resolver resolver;
    uint64_t passed;  /* the caller's events whose stacks come apart */
    uint64_t joined;  /* likewise, in the joining pass */
    uint32_t *window; /* nodes plus 1, so that zero is ROOT_NODE */
    uint64_t window_start;
};

/* Call stack_lookup_deinit also after a failure, or on a zeroed one. */
bool stack_lookup_init(struct stack_lookup *lookup, struct stack_source *source, struct stack_table *stacks,
                       struct time_span span);
void stack_lookup_deinit(struct stack_lookup *lookup);

/* Call it for every event of the pass, also for those that are not asked about. */
static inline void stack_lookup_advance(struct stack_lookup *lookup, const struct event *event)
{
    lookup->passed += stack_comes_apart(lookup->source, event);
}

/* For the event that it was last advanced to. */
bool stack_lookup_find(struct stack_lookup *lookup, const struct event *event, uint32_t *node,
                       struct error *error);

#endif
