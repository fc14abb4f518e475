/* One stream of stacks, for any number of consumers, whichever container they come from. */
#ifndef JITSTACK_STACKS_STACK_PASS_H
#define JITSTACK_STACKS_STACK_PASS_H

#include "stacks/stack_joiner.h"

/* Reads the source, or only its tape if every consumer needs nothing but samples. Finishes the consumers. */
bool stack_pass_run(struct stack_source *source, const struct stack_consumer *consumers, size_t count,
                    struct error *error);

/* The same in steps, for a caller that chooses the events. */
struct stack_pass {
    const struct stack_source *source;
    const struct stack_consumer *consumers;
    size_t count;
    unsigned needs; /* of any of them */
    /* The only one that wants thread samples, if none has to see them. They are most of a nettrace. */
    const struct stack_consumer *sample_taker;
    struct stack_joiner joiner;
};

void stack_pass_init(struct stack_pass *pass, const struct stack_source *source,
                     const struct stack_consumer *consumers, size_t count);
/* An event_visitor whose context is the pass. */
bool stack_pass_add(void *context, const struct event *event);
bool stack_pass_finish(struct stack_pass *pass);
void stack_pass_deinit(struct stack_pass *pass);

#endif
