/* What takes part in a pass over a trace's stacks. */
#ifndef JITSTACK_STACKS_STACK_CONSUMER_H
#define JITSTACK_STACKS_STACK_CONSUMER_H

#include "model/profile.h"
#include "stacks/stacked_event.h"

enum {
    MAX_CONSUMERS = 32 /* of one pass; each has a bit in a mask */
};

enum stack_needs {
    NEEDS_SAMPLES = 1,    /* each is wanted, even without a stack; those of idle processors never are */
    NEEDS_ALL_EVENTS = 2, /* `see` is called for each */
    NEEDS_TIME_ORDER = 4, /* in `see`; sorting makes a pass over a nettrace 3.5 times slower */
};

/* What a consumer keeps of an event's payload, which is gone by the time that its stack is whole. */
struct event_tag {
    uint64_t amount;
    uint32_t id;
    bool is_wanted;
    bool counts_without_stack;
};

struct stack_consumer {
    unsigned needs;
    /* While the payload is valid. It sets the tag of an event that it wants. */
    bool (*see)(void *self, const struct event *event, struct event_tag *tag);
    /* Once a wanted event's stack is whole. In an ETL that can be much later, and in another order. NULL if
     * it wants none. */
    bool (*take)(void *self, struct event_tag tag, const struct stacked_event *event);
    bool (*finish)(void *self); /* can be NULL */
    void *self;
    bool ignores_thread_samples; /* in `see`, which then need not be called for them */
    struct stack_faults *faults; /* counted here, unless it is NULL */
};

/* Asks the consumer whether it wants the event. */
static inline bool consumer_tag_event(const struct stack_consumer *consumer, const struct event *event,
                                      bool is_sample, struct event_tag *tag)
{
    bool takes_sample = is_sample && consumer->needs & NEEDS_SAMPLES;
    *tag = (struct event_tag){1, NO_ID, takes_sample, takes_sample};
    return !(consumer->needs & NEEDS_ALL_EVENTS) || consumer->see(consumer->self, event, tag);
}

#endif
