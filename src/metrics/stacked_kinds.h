/* Counts the events that have a stack, by kind, as --event would select them. */
#ifndef JITSTACK_METRICS_STACKED_KINDS_H
#define JITSTACK_METRICS_STACKED_KINDS_H

#include "schema/decoder.h"
#include "stacks/filter.h"
#include "stacks/stack_consumer.h"
#include "stacks/stack_source.h"

struct kind_counter {
    struct profile *profile;
    const struct stack_source *source;
    const struct filter *filter;
    struct event_decoder decoder;
    struct intern keys; /* ids are positions in the profile's stacked_kinds */
    struct buffer key;
};

/* Call kind_counter_deinit also after a failure, or on a zeroed one. */
bool kind_counter_init(struct kind_counter *counter, struct profile *profile,
                       const struct stack_source *source, const struct filter *filter, struct error *error);
void kind_counter_deinit(struct kind_counter *counter);

/* When it finishes, the profile has the kinds that had a stack, commonest first. */
struct stack_consumer kind_consumer(struct kind_counter *counter);

#endif
