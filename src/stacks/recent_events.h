/* The latest events of an ETL. A stack record follows its event, and names it by thread and time. */
#ifndef JITSTACK_STACKS_RECENT_EVENTS_H
#define JITSTACK_STACKS_RECENT_EVENTS_H

#include "decode/kernel_events.h"
#include "stacks/stack_source.h"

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

static inline bool recent_events_allocate(struct recent_events *recent)
{
    recent->ring = allocate_zeroed(RECENT_EVENTS, sizeof *recent->ring);
    return recent->ring != NULL;
}

/* Such an event takes its thread from the first part of its stack. */
static inline bool recent_event_lacks_thread(const struct recent_event *event)
{
    return !event->has_stack && event->pid == NO_PID;
}

static inline bool stack_starts_in_kernel(const struct stack_source *source, const struct raw_stack *frames)
{
    return frames->count > 0 && raw_stack_address(frames, 0) >= source->timeline->lowest_kernel_address;
}

static inline struct stack_part stack_part_of(const struct stack_source *source, struct raw_stack frames,
                                              uint32_t pid, uint64_t tid)
{
    bool ends_in_kernel = frames.count > 0 && raw_stack_address(&frames, frames.count - 1) >=
                                                  source->timeline->lowest_kernel_address;
    return (struct stack_part){frames, ends_in_kernel, pid, tid};
}

/* The part that a decoded record holds, or names by a key. `defined_at` is as for stack_keys_find. */
static inline struct stack_part stack_part_of_record(const struct stack_source *source,
                                                     const struct event *event,
                                                     const struct kernel_stack *record, int64_t *defined_at)
{
    bool is_kernel_key = event->type->id == STACK_KERNEL_KEY;
    struct raw_stack frames =
        event->type->id == STACK_WALK
            ? record->frames
            : stack_keys_find(&source->keys, record->key, is_kernel_key, event->time, defined_at);
    struct stack_part part = stack_part_of(source, frames, record->pid, record->tid);
    part.ends_in_kernel |= is_kernel_key && frames.count == 0;
    return part;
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
