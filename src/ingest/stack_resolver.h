/* Turns a raw stack into a node of a profile's tree. Bounded caches, of stacks and of addresses, hold each
 * answer for the span of time over which it is true, so a repeated stack costs one probe. A new one costs
 * only the frames that it does not share with its thread's last. */
#ifndef JITSTACK_INGEST_STACK_RESOLVER_H
#define JITSTACK_INGEST_STACK_RESOLVER_H

#include "ingest/stacked_event.h"
#include "model/profile.h"

struct stack_resolver {
    struct profile *profile;
    struct cached_stack *stacks; /* in pairs, the later entry first */
    size_t stack_slots;
    size_t distinct_stacks;
    struct cached_stack *serials;
    struct cached_address *addresses;
    struct last_path *paths;
    struct time_span last_span; /* over which the last answer holds */
};

/* Call stack_resolver_deinit also after a failure. */
bool stack_resolver_init(struct stack_resolver *resolver, struct profile *profile);
void stack_resolver_deinit(struct stack_resolver *resolver);

/* For a caller that keeps no nodes: starts the profile's tree afresh once it is large. */
void stack_resolver_bound_tree(struct stack_resolver *resolver);
bool stack_resolver_resolve(struct stack_resolver *resolver, uint32_t process,
                            const struct stacked_event *event, uint32_t *node);

#endif
