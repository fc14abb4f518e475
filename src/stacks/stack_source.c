#include "stacks/stack_source.h"

#include "decode/clr_events.h"
#include "decode/kernel_events.h"

void stack_source_init(struct stack_source *source, struct evidence *evidence)
{
    *source = (struct stack_source){
        .evidence = evidence, .recording = evidence->recording, .timeline = evidence->timeline};
    for (size_t i = 0; i < source->recording->files.count; i++)
        if (source->recording->files.items[i].header.container != CONTAINER_ETL)
            tape_give_up(&source->tape);
}

void stack_source_deinit(struct stack_source *source)
{
    stack_keys_deinit(&source->keys);
    tape_give_up(&source->tape);
}

static bool add_key_definition(struct stack_source *source, const struct event *event)
{
    struct kernel_stack stack;
    if (!decode_kernel_stack(event, &stack) || stack.frames.count == 0)
        return true;
    bool is_kernel = raw_stack_address(&stack.frames, 0) >= source->timeline->lowest_kernel_address;
    return stack_keys_add(&source->keys, stack.key, is_kernel, event->time, &stack.frames);
}

/* How much of the payload the joiner reads when only samples are wanted. */
static size_t size_to_tape(const struct event_type *type)
{
    if (type->provider == PROVIDER_KERNEL_STACK)
        return SIZE_MAX;
    /* A sample, an interval, a thread's ids and whether a runtime's stack has frames are all at the start. */
    bool needs_start = type->provider == PROVIDER_KERNEL_PERF || type->provider == PROVIDER_KERNEL_THREAD ||
                       is_clr_stack(type);
    return needs_start ? 16 : 0;
}

bool stack_source_add_event(struct stack_source *source, const struct event *event)
{
    const struct event_type *type = event->type;
    if (is_stack_key_definition(type))
        return add_key_definition(source, event);
    if (type->provider == PROVIDER_KERNEL_PERF && source->first_sample_interval_ns == 0)
        source->first_sample_interval_ns = decode_sample_interval_ns(event);
    return source->tape.is_given_up || describes_other_event(type) ||
           tape_add(&source->tape, event, size_to_tape(type));
}

bool stack_source_seal(struct stack_source *source)
{
    return stack_keys_seal(&source->keys);
}
