/* The latest events of an ETL. A stack record follows its event, and names it by thread and time. */
#ifndef JITSTACK_STACKS_RECENT_EVENTS_H
#define JITSTACK_STACKS_RECENT_EVENTS_H

#include "event/event.h"

enum {
    RECENT_EVENTS = 32768,
    IDLE_PID = 0,
    IDLE_TID = 0, /* every processor has one */
};

struct recent_event {
    int64_t time;
    uint64_t position; /* how many came before it */
    uint64_t tid;      /* NO_TID for a kernel event, until its stack comes */
    uint64_t likely_tid;
    uint64_t address; /* of a sample, like the weight */
    uint64_t weight_ns;
    uint32_t pid;
    uint32_t file;
    uint32_t wanted_by; /* a bit for each consumer, like the next */
    uint32_t counted_without_stack_by;
    bool is_sample;
    bool has_stack;
    bool needs_likely_tid; /* no other thread's stack can be its own */
};

/* One part of a stack. It has no frames if its key was never defined. */
struct stack_part {
    struct raw_stack frames;
    bool ends_in_kernel;
    uint32_t pid;
    uint64_t tid;
};

/* A zeroed one is empty. */
struct recent_events {
    struct recent_event *ring;
    uint64_t count; /* of all that were added */
};

static inline struct recent_event *recent_event_at(const struct recent_events *recent, uint64_t position)
{
    return &recent->ring[position % RECENT_EVENTS];
}

static inline uint64_t recent_events_oldest(const struct recent_events *recent)
{
    return recent->count - min_u64(recent->count, RECENT_EVENTS);
}

static inline bool part_starts_at_sample(const struct stack_part *part, const struct recent_event *event)
{
    return event->is_sample && part->frames.count > 0 &&
           raw_stack_address(&part->frames, 0) == event->address;
}

/* Fills in all that tells whose stack is the event's: all but the weight and the two masks. Gives how many
 * intervals a sample stands for, and 0 for any other event. */
uint32_t recent_event_describe(struct recent_event *recent, const struct event *event, uint64_t position);

/* The event of that time that the part belongs to, or NULL. */
struct recent_event *recent_events_find_owner(const struct recent_events *recent, int64_t time,
                                              const struct stack_part *part);

#endif
