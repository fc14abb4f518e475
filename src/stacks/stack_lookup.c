#include "stacks/stack_lookup.h"

#include "stacks/stack_pass.h"

enum {
    WINDOW_EVENTS = 1 << 22
};

bool stack_lookup_init(struct stack_lookup *lookup, struct stack_source *source, struct stack_table *stacks,
                       struct time_span span)
{
    *lookup = (struct stack_lookup){.source = source, .span = span};
    return stack_resolver_init(&lookup->resolver, stacks);
}

void stack_lookup_deinit(struct stack_lookup *lookup)
{
    stack_resolver_deinit(&lookup->resolver);
    free(lookup->window);
}

static bool resolve(struct stack_lookup *lookup, const struct stacked_event *event, uint32_t *node)
{
    uint32_t process = process_table_get(&lookup->source->timeline->processes, event->pid, event->time);
    return process != NO_ID && stack_resolver_resolve(&lookup->resolver, process, event, node);
}

/* The tag's amount is the event's place in the window. */
static bool number_event(void *self, const struct event *event, struct event_tag *tag)
{
    struct stack_lookup *lookup = self;
    if (!stack_comes_apart(lookup->source, event))
        return true;
    tag->amount = ++lookup->joined - lookup->window_start;
    tag->is_wanted = tag->amount < WINDOW_EVENTS && span_contains(lookup->span, event->time);
    return true;
}

static bool keep_stack(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct stack_lookup *lookup = self;
    uint32_t node;
    if (!resolve(lookup, event, &node))
        return false;
    lookup->window[tag.amount] = node + 1;
    return true;
}

static bool move_window(struct stack_lookup *lookup, struct error *error)
{
    free(lookup->window);
    lookup->window = allocate_zeroed(WINDOW_EVENTS, sizeof *lookup->window);
    lookup->window_start = lookup->passed;
    lookup->joined = 0;
    struct stack_consumer consumer = {
        .needs = NEEDS_ALL_EVENTS, .see = number_event, .take = keep_stack, .self = lookup};
    if (lookup->window && stack_pass_run(lookup->source, &consumer, 1, error))
        return true;
    free(lookup->window); /* the caller may ask again */
    lookup->window = NULL;
    return false;
}

bool stack_lookup_find(struct stack_lookup *lookup, const struct event *event, uint32_t *node,
                       struct error *error)
{
    if (!stack_comes_apart(lookup->source, event)) {
        struct stacked_event stacked = stacked_event_of_nettrace(event);
        return resolve(lookup, &stacked, node);
    }
    if ((!lookup->window || lookup->passed - lookup->window_start >= WINDOW_EVENTS) &&
        !move_window(lookup, error))
        return false;
    *node = lookup->window[lookup->passed - lookup->window_start] - 1;
    return true;
}
