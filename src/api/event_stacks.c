#include "api/event_stacks.h"

#include "api/profile.h"

bool event_stacks_init(struct event_stacks *stacks, struct stack_source *source,
                       const struct event_writer *writer, struct time_span span, struct error *error)
{
    *stacks = (struct event_stacks){.writer = writer, .table.timeline = source->timeline};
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
    vector_free(&stacks->frames);
    vector_free(&stacks->public_frames);
    vector_free(&stacks->path);
}

static bool name_new_frames(struct event_stacks *stacks)
{
    struct stack_table *table = &stacks->table;
    for (; stacks->named_frames < table->frames.count; stacks->named_frames++) {
        struct frame *frame = &table->frames.items[stacks->named_frames];
        stacks->name.size = stacks->text.size = 0;
        if (!stacks->writer) {
            if (!name_frame(&stacks->namer, table, frame, &stacks->name) ||
                !vector_push(&stacks->public_frames, public_frame(table, frame)))
                return false;
            continue;
        }
        frame_namer_write(&stacks->namer, table->timeline, frame, &stacks->name);
        event_writer_prepare_frame(stacks->writer, buffer_string(&stacks->name), &stacks->text);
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
    stacks->frames.count = stacks->path.count = 0;
    for (; node != ROOT_NODE; node = node_parent(table, node)) {
        uint32_t frame = table->tree.nodes.items[node].frame;
        if (stacks->writer
                ? !vector_push(&stacks->frames, intern_bytes(&table->names, table->frames.items[frame].name))
                : !vector_push(&stacks->path, &stacks->public_frames.items[frame]))
            return false;
    }
    return true;
}
