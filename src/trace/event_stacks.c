#include "trace/event_stacks.h"

bool event_stacks_init(struct event_stacks *stacks, struct stack_source *source, struct name_escaper escaper,
                       struct time_span span, struct error *error)
{
    *stacks = (struct event_stacks){.escaper = escaper, .table.timeline = source->timeline};
    return stack_lookup_init(&stacks->lookup, source, &stacks->table, span) &&
           frame_namer_init(&stacks->namer, error);
}

void event_stacks_deinit(struct event_stacks *stacks)
{
    stack_table_deinit(&stacks->table);
    stack_lookup_deinit(&stacks->lookup);
    frame_namer_deinit(&stacks->namer);
    buffer_deinit(&stacks->name);
    buffer_deinit(&stacks->text);
    vector_free(&stacks->names);
    vector_free(&stacks->path);
}

static bool name_new_frames(struct event_stacks *stacks)
{
    struct stack_table *table = &stacks->table;
    for (; stacks->named_frames < table->frames.count; stacks->named_frames++) {
        struct frame *frame = &table->frames.items[stacks->named_frames];
        stacks->name.size = stacks->text.size = 0;
        if (!stacks->escaper.escape) {
            if (!name_frame(&stacks->namer, table, frame, &stacks->name))
                return false;
            continue;
        }
        frame_namer_write(&stacks->namer, table->timeline, frame, &stacks->name);
        stacks->escaper.escape(stacks->escaper.context, buffer_string(&stacks->name), &stacks->text);
        frame->name = stacks->name.failed || stacks->text.failed
                          ? NO_ID
                          : intern_add(&table->names, stacks->text.data, stacks->text.size);
        if (frame->name == NO_ID)
            return false;
    }
    return true;
}

bool event_stacks_find(struct event_stacks *stacks, const struct event *event, struct error *error)
{
    const struct stack_table *table = &stacks->table;
    uint32_t node;
    if (!stack_lookup_find(&stacks->lookup, event, &node, error) || !name_new_frames(stacks))
        return false;
    stacks->names.count = stacks->path.count = 0;
    for (; node != ROOT_NODE; node = node_parent(table, node)) {
        uint32_t frame = table->tree.nodes.items[node].frame;
        if (stacks->escaper.escape
                ? !vector_push(&stacks->names, intern_bytes(&table->names, table->frames.items[frame].name))
                : !vector_push(&stacks->path, frame))
            return false;
    }
    return true;
}
