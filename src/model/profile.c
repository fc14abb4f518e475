#include "model/profile.h"

#include "model/state_slices.h"
#include "model/thread_times.h"

void profile_deinit(struct profile *profile)
{
    vector_free(&profile->last_rows);
    vector_free(&profile->rows);
    id_map_deinit(&profile->row_ids);
    vector_free(&profile->samples);
    vector_free(&profile->markers);
    vector_free(&profile->stacked_kinds);
    vector_free(&profile->runtimes);
    vector_free(&profile->gc_pauses);
    vector_free(&profile->awaits);
    request_table_destroy(profile->requests);
    state_slices_destroy(profile->slices);
    if (profile->times)
        thread_times_deinit(profile->times);
    free(profile->times);
}

uint32_t profile_find_row(struct profile *profile, uint32_t thread, uint32_t node, enum stack_shape shape)
{
    while (profile->last_rows.count <= thread)
        if (!vector_push(&profile->last_rows, NO_ID))
            return NO_ID;
    uint64_t key = id_pair(thread << 2 | (uint32_t)shape, node);
    uint32_t id = id_map_get(&profile->row_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)profile->rows.count;
        if (!vector_push(&profile->rows, (struct profile_row){thread, node, shape, NO_ROUTE, 0, 0}) ||
            !id_map_put(&profile->row_ids, key, id))
            return NO_ID;
        profile->has_stacks |= node != ROOT_NODE && shape != STACK_ADDRESS_ONLY;
    }
    return profile->last_rows.items[thread] = id;
}

bool profile_keep_sample(struct profile *profile, int64_t time, uint64_t weight, uint32_t row)
{
    return vector_push(&profile->samples,
                       (struct profile_sample){time, weight, profile->rows.items[row].thread, row});
}

void profile_swap_rows(struct profile *a, struct profile *b)
{
    struct profile before = *a;
    a->rows = b->rows;
    a->row_ids = b->row_ids;
    a->last_rows = b->last_rows;
    b->rows = before.rows;
    b->row_ids = before.row_ids;
    b->last_rows = before.last_rows;
}

uint32_t profile_recorded_stack(const struct profile *profile, const struct profile_row *row)
{
    return row->shape == STACK_ADDRESS_ONLY && profile->has_stacks ? ROOT_NODE : row->node;
}

static bool is_named_native(const struct timeline *timeline, const struct frame *frame)
{
    if (frame->grade > GRADE_INFERRED || frame->body == NO_ID || frame->image == NO_ID)
        return false;
    const struct code_body *body = code_map_body(&timeline->code, frame->body);
    const struct image *image = &timeline->images.items[frame->image];
    return body->spelling != SPELLING_CLR && body->tier == TIER_UNKNOWN &&
           (!image->is_managed || image->is_nativeaot);
}

static void count_frame(const struct stack_table *stacks, uint32_t node, uint64_t times,
                        struct frame_counts *counts)
{
    const struct frame *frame = node_frame(stacks, node);
    if (frame->label != NO_ID || frame->is_inlined)
        return;
    uint64_t *count = frame->grade == GRADE_EXACT      ? &counts->exact
                      : frame->grade == GRADE_INFERRED ? &counts->inferred
                      : frame->has_module              ? &counts->module_only
                                                       : &counts->unknown;
    *count += times;
    counts->total += times;
    counts->by_cause[frame->cause] += times;
    if (times > 0 && is_named_native(stacks->timeline, frame)) {
        counts->named_native += times;
        counts->inferred_native += frame->grade == GRADE_INFERRED ? times : 0;
    }
}

void profile_count_frames(const struct profile *profile, const struct profile_row *row,
                          struct frame_counts *counts)
{
    for (uint32_t node = profile_recorded_stack(profile, row); node != ROOT_NODE;
         node = node_parent(profile->stacks, node))
        count_frame(profile->stacks, node, row->count, counts);
}

bool profile_count_all_frames(struct profile *profile)
{
    uint64_t *through = allocate_zeroed(profile->stacks->tree.nodes.count, sizeof *through);
    if (!through)
        return false;
    for (size_t i = 0; i < profile->rows.count; i++) {
        uint32_t node = profile_recorded_stack(profile, &profile->rows.items[i]);
        if (node != ROOT_NODE)
            through[node] += profile->rows.items[i].count;
    }
    for (uint32_t node = (uint32_t)profile->stacks->tree.nodes.count; node-- > 0;) {
        count_frame(profile->stacks, node, through[node], &profile->frame_counts);
        if (node_parent(profile->stacks, node) != ROOT_NODE)
            through[node_parent(profile->stacks, node)] += through[node];
    }
    free(through);
    return true;
}
