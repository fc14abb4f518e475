/* A recording as a source of stacks, with what its first pass kept for the later ones. */
#ifndef JITSTACK_STACKS_STACK_SOURCE_H
#define JITSTACK_STACKS_STACK_SOURCE_H

#include "evidence/evidence.h"
#include "stacks/stack_keys.h"
#include "stacks/tape.h"

enum {
    DEFAULT_SAMPLE_INTERVAL_NS = 1000000
};

struct stack_source {
    struct evidence *evidence;
    struct recording *recording;
    struct timeline *timeline;
    struct stack_keys keys;
    struct tape tape;                  /* what gives the samples of a short ETL their stacks */
    uint64_t first_sample_interval_ns; /* 0 if the kernel announced none */
};

/* A zeroed one can be given to stack_source_deinit. */
void stack_source_init(struct stack_source *source, struct evidence *evidence);
void stack_source_deinit(struct stack_source *source);

/* Call it for each event of the first pass, and then seal the source. */
bool stack_source_add_event(struct stack_source *source, const struct event *event);
bool stack_source_seal(struct stack_source *source);

/* Whether the event's stack is in other events, or can be. */
static inline bool stack_comes_apart(const struct stack_source *source, const struct event *event)
{
    return source->recording->files.items[event->file].header.container == CONTAINER_ETL;
}

/* The time between the samples of a nettrace, as its header announces it. */
static inline uint64_t stack_source_interval_ns(const struct stack_source *source, uint32_t file)
{
    uint64_t announced = source->recording->files.items[file].header.sample_interval_ns;
    return announced ? announced : DEFAULT_SAMPLE_INTERVAL_NS;
}

#endif
