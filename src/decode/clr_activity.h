/* The runtime's events about its own work: collections, suspensions, compilations and the thread pool. Each
 * decoder is for events of its id, and returns false for a short one. */
#ifndef JITSTACK_DECODE_CLR_ACTIVITY_H
#define JITSTACK_DECODE_CLR_ACTIVITY_H

#include "event/event.h"

enum {
    CLR_GC_START = 1,
    CLR_GC_STOP = 2,
    CLR_RESTART_END = 3,
    CLR_RESTART_BEGIN = 7,
    CLR_SUSPEND_BEGIN = 9,
    CLR_WORKER_START = 50,
    CLR_POOL_ADJUSTMENT = 55,
    CLR_WORKER_WAIT = 57,
    CLR_METHOD_LOAD = 141,
    CLR_METHOD_LOAD_VERBOSE = 143,
    CLR_JITTING_STARTED = 145,
    CLR_HANDLE_WAIT_START = 301,
    CLR_HANDLE_WAIT_STOP = 302,
};

enum {
    ADJUSTED_FOR_STARVATION = 6,
    ADJUSTED_FOR_BLOCKING = 8,
};

struct clr_gc_start {
    uint32_t number;
    uint32_t generation; /* NO_ID if the event does not tell it */
};

struct clr_pool_adjustment {
    uint32_t workers;
    uint32_t reason;
};

bool decode_clr_gc_start(const struct event *event, struct clr_gc_start *start);
bool decode_clr_pool_adjustment(const struct event *event, struct clr_pool_adjustment *adjustment);
bool decode_clr_jitting_started(const struct event *event, uint64_t *method_id);

/* Of a SuspendEEStart event. The sampler and debuggers suspend the runtime too. */
bool is_suspension_for_gc(const struct event *event);

#endif
