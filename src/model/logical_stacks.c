#include "model/logical_stacks.h"

enum {
    MAX_CALLERS = 512
};

static bool add_root(struct stack_table *stacks, const char *label, uint32_t *node)
{
    uint32_t frame = stack_table_label(stacks, bytes_of(label));
    *node = ROOT_NODE;
    return frame != NO_ID && stack_tree_descend(&stacks->tree, node, frame);
}

bool logical_stacks_init(struct logical_stacks *logical, struct stack_table *stacks, struct error *error)
{
    *logical = (struct logical_stacks){.stacks = stacks};
    return async_frames_init(&logical->kinds, stacks, error) &&
           add_root(stacks, "[unknown async caller]", &logical->unknown_callers) &&
           add_root(stacks, "[earlier async callers]", &logical->earlier_callers);
}

void logical_stacks_deinit(struct logical_stacks *logical)
{
    async_frames_deinit(&logical->kinds);
    vector_free(&logical->frames);
}

static size_t depth_of(const struct stack_table *stacks, uint32_t node)
{
    size_t depth = 0;
    for (; node != ROOT_NODE; node = node_parent(stacks, node))
        depth++;
    return depth;
}

/* The runtime's plumbing is recognized as an unbroken run of frames, so it goes without what is inlined in
 * it. */
static void drop_inlinees_of_plumbing(struct logical_stacks *logical)
{
    size_t kept = 0;
    bool is_in_plumbing = false;
    for (size_t i = 0; i < logical->frames.count; i++) {
        uint32_t frame = logical->frames.items[i];
        bool is_inlined = logical->stacks->frames.items[frame].is_inlined;
        if (!is_inlined)
            is_in_plumbing = logical->kinds.by_frame.items[frame].kind > ASYNC_BODY;
        if (!is_inlined || !is_in_plumbing)
            logical->frames.items[kept++] = frame;
    }
    logical->frames.count = kept;
}

bool logical_stacks_load(struct logical_stacks *logical, uint32_t node, bool is_cut)
{
    size_t depth = depth_of(logical->stacks, node);
    if (!async_frames_update(&logical->kinds) || !vector_reserve(&logical->frames, depth + 1))
        return false;
    logical->frames.count = depth;
    logical->is_cut = is_cut;
    for (; node != ROOT_NODE; node = node_parent(logical->stacks, node))
        logical->frames.items[--depth] = logical->stacks->tree.nodes.items[node].frame;
    if (logical->stacks->timeline->inliner.find)
        drop_inlinees_of_plumbing(logical);
    return true;
}

static struct async_frame frame_at(const struct logical_stacks *logical, size_t index)
{
    return logical->kinds.by_frame.items[logical->frames.items[index]];
}

static uint32_t code_at(const struct logical_stacks *logical, size_t index)
{
    return logical->stacks->frames.items[logical->frames.items[index]].body;
}

/* Gives how many frames have that code, and the place after the last of them. */
static uint32_t find_code(const struct logical_stacks *logical, uint32_t code, size_t *above)
{
    uint32_t count = 0;
    for (size_t i = 0; i < logical->frames.count; i++) {
        if (code_at(logical, i) == code) {
            count++;
            *above = i + 1;
        }
    }
    return count;
}

bool logical_stacks_place_run(const struct logical_stacks *logical, struct task_run *run)
{
    size_t end = logical->frames.count;
    while (end > 0 && frame_at(logical, end - 1).kind != ASYNC_LOGGER) /* ETW's native frames */
        end--;
    while (end > 0 && frame_at(logical, end - 1).kind == ASYNC_LOGGER)
        end--;
    while (end > 0 && logical->stacks->frames.items[logical->frames.items[end - 1]].is_inlined)
        end--;
    if (end == 0 || code_at(logical, end - 1) == NO_ID)
        return false;
    run->code = code_at(logical, end - 1);
    run->nesting = logical->is_cut ? 0 : find_code(logical, run->code, &end);
    return true;
}

bool logical_stacks_is_outside(const struct logical_stacks *logical, const struct task_run *run)
{
    size_t above;
    return !logical->is_cut && find_code(logical, run->code, &above) < max_u64(run->nesting, 1);
}

static size_t skip_plumbing(const struct logical_stacks *logical, size_t index)
{
    while (index < logical->frames.count && is_async_plumbing(frame_at(logical, index).kind))
        index++;
    return index;
}

/* The last place after `from` at which some task's code is entered, or 0. */
static size_t find_last_entry(const struct logical_stacks *logical, size_t from)
{
    size_t entry = 0;
    for (size_t i = from; i < logical->frames.count; i++) {
        enum async_kind kind = frame_at(logical, i).kind;
        if (kind == ASYNC_BODY && i > 0 && frame_at(logical, i - 1).kind == ASYNC_RESUMER) {
            entry = i;
        } else if (kind == ASYNC_RUNNER) {
            i = skip_plumbing(logical, i);
            entry = i < logical->frames.count ? i : entry;
        }
    }
    return entry;
}

/* An async method gets one frame, without the stub and the plumbing that start it. */
static bool append_frames(struct logical_stacks *logical, size_t from, uint32_t *node)
{
    size_t count = logical->frames.count;
    for (size_t i = from, next = 0; i < count; i++) {
        struct async_frame frame = frame_at(logical, i);
        next = next > i ? next : i + 1;
        while (next < count && frame_at(logical, next).kind == ASYNC_CALLER)
            next++;
        bool only_starts = next < count && frame_at(logical, next).kind == ASYNC_BODY &&
                           (frame.kind == ASYNC_CALLER ||
                            (frame.kind == ASYNC_OTHER && frame.method == frame_at(logical, next).method));
        if (only_starts)
            i = next - 1;
        else if (!stack_tree_descend(&logical->stacks->tree, node, logical->frames.items[i]))
            return false;
    }
    return true;
}

/* Whether all that is above the cut belongs to the run. If not, the event of a later one is missing. */
static bool is_of_run(const struct logical_stacks *logical, const struct task_run *run, uint32_t nesting,
                      size_t above)
{
    size_t first = skip_plumbing(logical, above);
    size_t entry = find_last_entry(logical, above);
    bool is_nesting_known = run->nesting > 0 && !logical->is_cut;
    if (is_nesting_known && nesting != run->nesting)
        return false;
    if (entry == 0)
        return true;
    if (entry != first || (run->method && run->method != frame_at(logical, first).method))
        return false;
    return !run->is_leaving || (run->method && is_nesting_known && first + 1 < logical->frames.count &&
                                frame_at(logical, first + 1).kind > ASYNC_BODY);
}

bool logical_stacks_join(struct logical_stacks *logical, const struct task_run *runs, size_t count,
                         uint32_t *node)
{
    size_t above = 0;
    uint32_t nesting = 0;
    /* A thread can have left a run whose end is yet to be written, or was lost. */
    while (count > 0 && ((nesting = find_code(logical, runs[count - 1].code, &above)) == 0 ||
                         (!logical->is_cut && nesting < runs[count - 1].nesting)))
        count--;
    size_t from;
    if (count > 0 && is_of_run(logical, &runs[count - 1], nesting, above)) {
        *node = runs[count - 1].callers;
        from = skip_plumbing(logical, above);
        if (from == logical->frames.count || frame_at(logical, from).kind == ASYNC_LOGGER)
            from = above - 1;
        logical->is_cut = false;
    } else {
        from = find_last_entry(logical, 0);
        *node = from > 0 ? logical->unknown_callers : ROOT_NODE;
        logical->is_cut &= from == 0;
    }
    return append_frames(logical, from, node);
}

bool logical_stacks_join_unknown(struct logical_stacks *logical, uint32_t *node)
{
    *node = logical->unknown_callers;
    return append_frames(logical, 0, node);
}

uint32_t logical_stacks_creator(const struct logical_stacks *logical, uint32_t node)
{
    const struct stack_table *stacks = logical->stacks;
    for (uint32_t at = node; at != ROOT_NODE; at = node_parent(stacks, at)) {
        if (async_frame_at(logical, at).kind == ASYNC_LOGGER) {
            node = at;
            break;
        }
    }
    while (node != ROOT_NODE && async_frame_at(logical, node).kind > ASYNC_BODY)
        node = node_parent(stacks, node);
    return node;
}

uint32_t logical_stacks_bound(const struct logical_stacks *logical, uint32_t callers)
{
    return depth_of(logical->stacks, callers) > MAX_CALLERS ? logical->earlier_callers : callers;
}
