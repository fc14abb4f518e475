/* The runtime's events that a metric adds up: allocations, exceptions and waits for locks. */
#ifndef JITSTACK_DECODE_CLR_COSTS_H
#define JITSTACK_DECODE_CLR_COSTS_H

#include "event/event.h"

enum {
    CLR_ALLOCATION_TICK = 10,
    CLR_EXCEPTION_THROWN = 80,
    CLR_CONTENTION_START = 81,
    CLR_CONTENTION_STOP = 91,
    CLR_ALLOCATION_SAMPLED = 303,
};

struct clr_allocation {
    uint64_t bytes;    /* all that the event stands for, not only its own object */
    struct bytes type; /* UTF-16; empty if the event names none */
};

static inline bool is_runtime_event(const struct event *event, uint32_t id)
{
    return event->type->provider == PROVIDER_CLR && event->type->id == id;
}

/* False for any other event, and for one too short to tell its bytes. */
bool decode_clr_allocation(const struct event *event, struct clr_allocation *allocation);

/* Of a ContentionStop event. False if it has no duration, or one that is no time. */
bool decode_clr_wait_ns(const struct event *event, uint64_t *nanoseconds);

/* Of an ExceptionThrown event: UTF-16, and empty if it has none. */
struct bytes decode_clr_exception_type(const struct event *event);
struct bytes decode_clr_exception_message(const struct event *event);

#endif
