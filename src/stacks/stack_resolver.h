/* Turns a raw stack into a node of a stack table's tree. Bounded caches, of stacks and of addresses, hold
 * each answer for the span of time over which it is true, so a repeated stack costs one probe. */
#ifndef JITSTACK_STACKS_STACK_RESOLVER_H
#define JITSTACK_STACKS_STACK_RESOLVER_H

#include "model/stack_table.h"
#include "stacks/stacked_event.h"

struct stack_resolver {
    struct stack_table *stacks;
    struct cached_stack *by_content; /* in sets of four, the latest entry first */
    size_t stack_slots;
    size_t distinct_stacks;
    size_t repeated_stacks; /* known ones that were resolved again since the cache last grew */
    struct cached_stack *by_serial;
    struct cached_address *addresses;
    size_t address_slots;
    size_t evicted_addresses;   /* since that cache last grew */
    bool was_last_new;          /* the last stack that was looked up by its content */
    struct time_span last_span; /* over which the last answer holds */
};

/* Call stack_resolver_deinit also after a failure. */
bool stack_resolver_init(struct stack_resolver *resolver, struct stack_table *stacks);
void stack_resolver_deinit(struct stack_resolver *resolver);

/* For a caller that keeps no nodes: starts the stack table's tree afresh once it is large. */
void stack_resolver_bound_tree(struct stack_resolver *resolver);
bool stack_resolver_resolve(struct stack_resolver *resolver, uint32_t process,
                            const struct stacked_event *event, uint32_t *node);

#endif
