#include "model/profile.h"

void profile_deinit(struct profile *profile)
{
    vector_free(&profile->frames);
    intern_deinit(&profile->frame_ids);
    intern_deinit(&profile->names);
    intern_deinit(&profile->texts);
    stack_tree_deinit(&profile->tree);
    vector_free(&profile->threads);
    id_map_deinit(&profile->tid_ids);
    id_map_deinit(&profile->thread_ids);
    vector_free(&profile->rows);
    id_map_deinit(&profile->row_ids);
    vector_free(&profile->samples);
    vector_free(&profile->markers);
    vector_free(&profile->stacked_kinds);
}

static uint32_t add_frame(struct profile *profile, struct frame frame)
{
    /* A frame in a body is told by that alone. */
    uint32_t key[] = {frame.body,   frame.body == NO_ID ? frame.image : 0,
                      frame.offset, frame.label,
                      frame.grade,  frame.cause};
    uint32_t id = intern_add(&profile->frame_ids, key, sizeof key);
    frame.name = frame.method = frame.module = frame.file = frame.line = frame.il_offset = NO_ID;
    return id != profile->frames.count || vector_push(&profile->frames, frame) ? id : NO_ID;
}

uint32_t profile_frame(struct profile *profile, const struct resolution *resolution, uint64_t address)
{
    struct frame frame = {.body = resolution->body,
                          .image = resolution->image,
                          .offset = NO_ID,
                          .label = NO_ID,
                          .grade = resolution->grade,
                          .cause = resolution->cause};
    if (profile->keeps_offsets && frame.body != NO_ID)
        frame.offset = (uint32_t)(address - code_map_body(&profile->timeline->code, frame.body)->start);
    return add_frame(profile, frame);
}

uint32_t profile_label_frame(struct profile *profile, struct bytes text)
{
    uint32_t label = intern_add(&profile->texts, text.data, text.size);
    return label == NO_ID
               ? NO_ID
               : add_frame(profile,
                           (struct frame){.body = NO_ID, .image = NO_ID, .offset = NO_ID, .label = label});
}

uint32_t profile_thread(struct profile *profile, uint32_t process, uint64_t tid)
{
    /* Thread ids have 64 bits, so they are made dense before they are paired with the process. */
    uint32_t dense_tid = id_map_get(&profile->tid_ids, tid);
    if (dense_tid == NO_ID) {
        dense_tid = (uint32_t)profile->tid_ids.count;
        if (!id_map_put(&profile->tid_ids, tid, dense_tid))
            return NO_ID;
    }
    uint64_t key = id_pair(process, dense_tid);
    uint32_t id = id_map_get(&profile->thread_ids, key);
    if (id != NO_ID)
        return id;
    id = (uint32_t)profile->threads.count;
    struct profile_thread thread = {tid, process, NO_ID};
    return vector_push(&profile->threads, thread) && id_map_put(&profile->thread_ids, key, id) ? id : NO_ID;
}

bool profile_add(struct profile *profile, struct profile_row row, int64_t time)
{
    uint64_t key = id_pair(row.thread << 2 | (uint32_t)row.shape, row.node);
    /* A thread that waits has the same stack again and again. */
    uint32_t id = profile->threads.items[row.thread].last_row;
    if (id == NO_ID || profile->rows.items[id].node != row.node || profile->rows.items[id].shape != row.shape)
        id = id_map_get(&profile->row_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)profile->rows.count;
        if (!vector_push(&profile->rows, (struct profile_row){row.thread, row.node, row.shape, 0, 0}) ||
            !id_map_put(&profile->row_ids, key, id))
            return false;
        profile->has_stacks |= row.node != ROOT_NODE && row.shape != STACK_ADDRESS_ONLY;
    }
    profile->threads.items[row.thread].last_row = id;
    row.weight = min_u64(row.weight, INT64_MAX - profile->weight); /* so that no sum of weights overflows */
    profile->rows.items[id].count += row.count;
    profile->rows.items[id].weight += row.weight;
    profile->count += row.count;
    profile->weight += row.weight;
    return !profile->keeps_order ||
           vector_push(&profile->samples, (struct profile_sample){time, row.weight, row.thread, id});
}

uint32_t profile_recorded_stack(const struct profile *profile, const struct profile_row *row)
{
    return row->shape == STACK_ADDRESS_ONLY && profile->has_stacks ? ROOT_NODE : row->node;
}

static void count_frame(const struct frame *frame, uint64_t times, struct frame_counts *counts)
{
    if (frame->label != NO_ID)
        return;
    uint64_t *count = frame->grade == GRADE_EXACT      ? &counts->exact
                      : frame->grade == GRADE_INFERRED ? &counts->inferred
                      : frame->has_module              ? &counts->module_only
                                                       : &counts->unknown;
    *count += times;
    counts->total += times;
    counts->by_cause[frame->cause] += times;
}

void profile_count_frames(const struct profile *profile, const struct profile_row *row,
                          struct frame_counts *counts)
{
    for (uint32_t node = profile_recorded_stack(profile, row); node != ROOT_NODE;
         node = profile_node_parent(profile, node))
        count_frame(profile_node_frame(profile, node), row->count, counts);
}

bool profile_count_all_frames(struct profile *profile)
{
    uint64_t *through = allocate_zeroed(profile->tree.nodes.count, sizeof *through);
    if (!through)
        return false;
    for (size_t i = 0; i < profile->rows.count; i++) {
        uint32_t node = profile_recorded_stack(profile, &profile->rows.items[i]);
        if (node != ROOT_NODE)
            through[node] += profile->rows.items[i].count;
    }
    for (uint32_t node = (uint32_t)profile->tree.nodes.count; node-- > 0;) {
        count_frame(profile_node_frame(profile, node), through[node], &profile->frame_counts);
        if (profile_node_parent(profile, node) != ROOT_NODE)
            through[profile_node_parent(profile, node)] += through[node];
    }
    free(through);
    return true;
}
