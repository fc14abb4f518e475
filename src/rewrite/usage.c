#include "rewrite/usage.h"

static bool has_body(const struct stack_table *stacks, uint32_t node)
{
    for (; node != ROOT_NODE; node = node_parent(stacks, node))
        if (node_frame(stacks, node)->body != NO_ID)
            return true;
    return false;
}

static bool note_stack(struct usage *usage, uint32_t process, const struct stacked_event *event,
                       uint32_t *node)
{
    stack_resolver_bound_tree(&usage->resolver);
    if (!stack_resolver_resolve(&usage->resolver, process, event, node) ||
        (usage->note_stack && !usage->note_stack(usage->context, process, event, *node)))
        return false;
    if (!has_body(&usage->stacks, *node))
        return true;
    while (usage->processes.count <= process)
        if (!vector_push(&usage->processes, (struct process_usage){INT64_MIN, INT64_MIN}))
            return false;
    struct process_usage *used = &usage->processes.items[process];
    used->last_named = max_i64(used->last_named, event->time);
    used->last_arrival = max_i64(used->last_arrival, usage->now);
    return true;
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *event)
{
    (void)tag;
    struct usage *usage = self;
    uint32_t process = process_table_get(&usage->source->timeline->processes, event->pid, event->time);
    if (process == NO_ID)
        return false;
    uint32_t node;
    if (event->stack.count == 0) {
        uint8_t address[8];
        struct stacked_event alone = stacked_event_with_own_address(event, address);
        return event->address == 0 || note_stack(usage, process, &alone, &node);
    }
    if (!note_stack(usage, process, event, &node))
        return false;
    if (event->sample != NOT_A_SAMPLE && usage->note_sample)
        usage->note_sample(usage->context, event, node);
    return true;
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    struct usage *usage = self;
    usage->now = event->time;
    tag->is_wanted = true;
    return true;
}

bool usage_init(struct usage *usage, const struct stack_source *source)
{
    *usage =
        (struct usage){.source = source, .stacks = {.timeline = source->timeline, .is_only_physical = true}};
    return stack_resolver_init(&usage->resolver, &usage->stacks);
}

void usage_deinit(struct usage *usage)
{
    stack_table_deinit(&usage->stacks);
    stack_resolver_deinit(&usage->resolver);
    vector_free(&usage->processes);
}

struct stack_consumer usage_consumer(struct usage *usage)
{
    return (struct stack_consumer){
        .needs = NEEDS_SAMPLES | NEEDS_ALL_EVENTS, .see = see, .take = take, .self = usage};
}
