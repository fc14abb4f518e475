#include "model/stack_table.h"

void stack_table_deinit(struct stack_table *table)
{
    vector_free(&table->frames);
    vector_free(&table->exact_frames);
    intern_deinit(&table->other_keys);
    vector_free(&table->other_frames);
    intern_deinit(&table->names);
    intern_deinit(&table->texts);
    stack_tree_deinit(&table->tree);
    vector_free(&table->threads);
    id_map_deinit(&table->tid_ids);
    id_map_deinit(&table->thread_ids);
    intern_deinit(&table->inlined.keys);
    vector_free(&table->inlined.ends);
    vector_free(&table->inlined.frames);
}

static uint32_t push_frame(struct stack_table *table, struct frame frame)
{
    frame.name = frame.method = frame.module = frame.file = frame.line = frame.il_offset = NO_ID;
    return vector_push(&table->frames, frame) ? (uint32_t)table->frames.count - 1 : NO_ID;
}

/* Nearly all frames are of this kind, and an array finds them with fewer cache misses than a hash table. */
static uint32_t add_exact_frame(struct stack_table *table, struct frame frame)
{
    while (table->exact_frames.count <= frame.body)
        if (!vector_push(&table->exact_frames, NO_ID))
            return NO_ID;
    uint32_t *id = &table->exact_frames.items[frame.body];
    if (*id == NO_ID)
        *id = push_frame(table, frame);
    return *id;
}

static uint32_t add_frame(struct stack_table *table, struct frame frame)
{
    if (frame.body != NO_ID && frame.offset == NO_ID && frame.grade == GRADE_EXACT &&
        frame.cause == CAUSE_NONE)
        return add_exact_frame(table, frame);
    /* A frame in a body is told by that alone. */
    uint32_t key[] = {frame.body,   frame.body == NO_ID ? frame.image : 0,
                      frame.offset, frame.label,
                      frame.grade,  frame.cause};
    /* Room comes first, so that a failure leaves no key without its frame. */
    if (!vector_reserve(&table->other_frames, table->other_frames.count + 1) ||
        !vector_reserve(&table->frames, table->frames.count + 1))
        return NO_ID;
    uint32_t id = intern_add(&table->other_keys, key, sizeof key);
    if (id == table->other_frames.count)
        table->other_frames.items[table->other_frames.count++] = push_frame(table, frame);
    return id == NO_ID ? NO_ID : table->other_frames.items[id];
}

uint32_t stack_table_frame(struct stack_table *table, const struct resolution *resolution, uint64_t address)
{
    struct frame frame = {.body = resolution->body,
                          .image = resolution->image,
                          .offset = NO_ID,
                          .label = NO_ID,
                          .grade = resolution->grade,
                          .cause = resolution->cause};
    if (table->keeps_offsets && frame.body != NO_ID)
        frame.offset = (uint32_t)(address - code_map_body(&table->timeline->code, frame.body)->start);
    return add_frame(table, frame);
}

uint32_t stack_table_inlined_frame(struct stack_table *table, struct inlined_frame inlined, enum grade grade)
{
    return add_frame(table, (struct frame){.body = inlined.body,
                                           .image = NO_ID,
                                           .offset = table->keeps_offsets ? inlined.il_offset : NO_ID,
                                           .label = NO_ID,
                                           .grade = grade,
                                           .is_inlined = true});
}

uint32_t stack_table_label(struct stack_table *table, struct bytes text)
{
    uint32_t label = intern_add(&table->texts, text.data, text.size);
    return label == NO_ID
               ? NO_ID
               : add_frame(table,
                           (struct frame){.body = NO_ID, .image = NO_ID, .offset = NO_ID, .label = label});
}

uint32_t stack_table_thread(struct stack_table *table, uint32_t process, uint64_t tid)
{
    /* Thread ids have 64 bits, so they are made dense before they are paired with the process. */
    uint32_t dense_tid = id_map_get(&table->tid_ids, tid);
    if (dense_tid == NO_ID) {
        dense_tid = (uint32_t)table->tid_ids.count;
        if (!id_map_put(&table->tid_ids, tid, dense_tid))
            return NO_ID;
    }
    uint64_t key = id_pair(process, dense_tid);
    uint32_t id = id_map_get(&table->thread_ids, key);
    if (id != NO_ID)
        return id;
    id = (uint32_t)table->threads.count;
    struct stack_thread thread = {tid, process};
    return vector_push(&table->threads, thread) && id_map_put(&table->thread_ids, key, id) ? id : NO_ID;
}

uint32_t *stack_table_rewrite(struct stack_table *table, frame_expander *expand, void *context)
{
    size_t old_count = table->tree.nodes.count;
    uint32_t *new_nodes = allocate_zeroed(old_count, sizeof *new_nodes);
    for (size_t i = 0; new_nodes && i < old_count; i++) {
        struct stack_node node = table->tree.nodes.items[i];
        const uint32_t *frames;
        size_t count = expand(context, &node.frame, &frames);
        new_nodes[i] = node.parent == ROOT_NODE ? ROOT_NODE : new_nodes[node.parent];
        for (size_t k = 0; k < count; k++) {
            if (!stack_tree_descend(&table->tree, &new_nodes[i], frames[k])) {
                free(new_nodes);
                return NULL;
            }
        }
    }
    return new_nodes;
}
