#include "model/stack_table.h"

void stack_table_deinit(struct stack_table *table)
{
    vector_free(&table->frames);
    intern_deinit(&table->frame_ids);
    intern_deinit(&table->names);
    intern_deinit(&table->texts);
    stack_tree_deinit(&table->tree);
    vector_free(&table->threads);
    id_map_deinit(&table->tid_ids);
    id_map_deinit(&table->thread_ids);
}

static uint32_t add_frame(struct stack_table *table, struct frame frame)
{
    /* A frame in a body is told by that alone. */
    uint32_t key[] = {frame.body,   frame.body == NO_ID ? frame.image : 0,
                      frame.offset, frame.label,
                      frame.grade,  frame.cause};
    uint32_t id = intern_add(&table->frame_ids, key, sizeof key);
    frame.name = frame.method = frame.module = frame.file = frame.line = frame.il_offset = NO_ID;
    return id != table->frames.count || vector_push(&table->frames, frame) ? id : NO_ID;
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
