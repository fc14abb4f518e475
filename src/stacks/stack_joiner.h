/* Gives ETW events their stacks, and passes them on to the consumers that want them.
 *
 * A stack taken in the kernel has only its kernel half at first. It waits until the thread returns to user
 * mode, where one user half completes all that are waiting. */
#ifndef JITSTACK_STACKS_STACK_JOINER_H
#define JITSTACK_STACKS_STACK_JOINER_H

#include "stacks/recent_events.h"
#include "stacks/stack_consumer.h"
#include "stacks/stack_source.h"

struct stack_joiner {
    const struct stack_source *source;
    const struct stack_consumer *consumers;
    size_t consumer_count;
    uint32_t all_consumers;  /* a bit for each, like the next */
    uint32_t seeing;         /* those that see every event; the others want only samples */
    bool wants_only_samples; /* no consumer takes the stack of any other event */
    uint64_t sample_interval_ns;

    struct recent_events recent;
    struct event_tag *recent_tags; /* of each consumer for each recent event; NULL if none sees them */
    struct id_map thread_by_tid;
    VECTOR(struct joining_thread) threads;
    uint64_t waiting_size; /* the memory that all threads hold for kernel halves */
    struct buffer joined;
    int64_t defined_at; /* of the cached stack that is being added */
};

void stack_joiner_init(struct stack_joiner *joiner, const struct stack_source *source,
                       const struct stack_consumer *consumers, size_t count);
void stack_joiner_deinit(struct stack_joiner *joiner);

/* Events must come in time order. */
bool stack_joiner_add(struct stack_joiner *joiner, const struct event *event);

/* Passes on what still waits. */
bool stack_joiner_finish(struct stack_joiner *joiner);

#endif
