#include "model/call_tree.h"

#include "model/user_code.h"

#include <string.h>

enum {
    LONGEST_CYCLE = 16,
    SMALLEST_SHARE = 200, /* one part in this many */
};

/* What is known of a node of the tree of methods. */
struct call {
    const char *name;
    uint64_t self;
    uint64_t total;
    uint32_t node;
    uint32_t large_callees;
    uint32_t shown_callees;
    uint32_t caller; /* the nearest that is shown */
    uint32_t skipped;
    uint32_t depth;
    uint32_t first_callee;
    uint32_t next_callee; /* of its caller */
    bool is_recursive;
    bool is_shown;
};

struct builder {
    const struct costs *costs;
    struct stack_tree methods; /* its frames are ids of methods */
    VECTOR(struct call) calls; /* by node */
    VECTOR(struct call) ranked;
    bool *is_user_code; /* by method */
    uint64_t smallest;
};

/* Joins each cycle with the one before it, in place. Every method stays on the path, so totals hold. */
static size_t join_repeats(uint32_t *path, size_t count, bool *is_joined)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        is_joined[kept] = false;
        path[kept++] = path[i];
        for (size_t size = 1; size <= LONGEST_CYCLE && 2 * size <= kept; size++) {
            if (memcmp(path + kept - size, path + kept - 2 * size, size * sizeof *path) == 0) {
                kept -= size;
                is_joined[kept - 1] = true;
                break;
            }
        }
    }
    return kept;
}

static bool add_stacks(struct builder *builder)
{
    const struct costs *costs = builder->costs;
    struct method_path path = {0};
    VECTOR(bool) is_joined = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < costs->stacks.count; i++) {
        const struct weighted_stack *stack = &costs->stacks.items[i];
        ok = costs_path(costs, stack, &path) && vector_reserve(&is_joined, path.ids.count);
        size_t count = ok ? join_repeats(path.ids.items, path.ids.count, is_joined.items) : 0;
        uint32_t node = ROOT_NODE;
        for (size_t k = 0; ok && k < count; k++) {
            uint32_t method = path.ids.items[k];
            ok = stack_tree_descend(&builder->methods, &node, method) &&
                 (node < builder->calls.count ||
                  vector_push(
                      &builder->calls,
                      (struct call){.name = costs->by_id[method].name, .node = node, .first_callee = NO_ID}));
            if (!ok)
                break;
            builder->calls.items[node].total += stack->weight;
            builder->calls.items[node].self += k + 1 == count ? stack->weight : 0;
            builder->calls.items[node].is_recursive |= is_joined.items[k];
        }
    }
    vector_free(&path.ids);
    vector_free(&is_joined);
    return ok;
}

static bool find_user_code(struct builder *builder)
{
    const struct stack_table *stacks = builder->costs->profile->stacks;
    builder->is_user_code = allocate_zeroed(builder->costs->count, sizeof *builder->is_user_code);
    for (size_t i = 0; builder->is_user_code && i < stacks->frames.count; i++)
        builder->is_user_code[stacks->frames.items[i].name] =
            frame_is_user_code(stacks, &stacks->frames.items[i]);
    return builder->is_user_code != NULL;
}

static bool only_passes_on(const struct builder *builder, uint32_t node)
{
    return node != ROOT_NODE && builder->calls.items[node].large_callees == 1 &&
           builder->calls.items[node].self < builder->smallest;
}

/* Gives the number of rows. */
static size_t show_large_calls(struct builder *builder, bool skips_framework, bool skips_user_code)
{
    size_t count = 0;
    for (uint32_t node = 0; node < builder->calls.count; node++) {
        struct stack_node place = builder->methods.nodes.items[node];
        bool is_skipped = (builder->is_user_code[place.frame] ? skips_user_code : skips_framework) &&
                          only_passes_on(builder, node) && only_passes_on(builder, place.parent);
        builder->calls.items[node].is_shown =
            builder->calls.items[node].total >= builder->smallest && !is_skipped;
        count += builder->calls.items[node].is_shown;
    }
    return count;
}

/* A caller comes before its callees. */
static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    int by_name = a->depth != b->depth ? COMPARE(a->depth, b->depth) : strcmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->node, b->node);
}

static bool rank_shown_calls(struct builder *builder)
{
    for (uint32_t node = 0; node < builder->calls.count; node++) {
        struct call *call = &builder->calls.items[node];
        uint32_t parent = builder->methods.nodes.items[node].parent;
        call->caller = parent;
        if (parent != ROOT_NODE) {
            const struct call *above = &builder->calls.items[parent];
            call->caller = above->is_shown ? parent : above->caller;
            call->skipped = above->is_shown ? 0 : above->skipped + 1;
            call->depth = above->depth + above->is_shown;
        }
        if (call->is_shown && !vector_push(&builder->ranked, *call))
            return false;
    }
    vector_sort(&builder->ranked, compare_calls);
    return true;
}

static bool list_rows(struct builder *builder, struct call_tree *tree)
{
    struct call *calls = builder->calls.items;
    struct call top = {.first_callee = NO_ID};
    for (size_t i = builder->ranked.count; i-- > 0;) {
        struct call *call = &calls[builder->ranked.items[i].node];
        struct call *caller = call->caller == ROOT_NODE ? &top : &calls[call->caller];
        call->next_callee = caller->first_callee;
        caller->first_callee = call->node;
        caller->shown_callees++;
    }
    for (uint32_t node = top.first_callee; node < builder->calls.count;) {
        const struct call *call = &calls[node];
        struct tree_row row = {builder->costs->by_id[builder->methods.nodes.items[node].frame], call->depth,
                               call->skipped, call->is_recursive,
                               call->caller != ROOT_NODE && calls[call->caller].shown_callees == 1};
        row.method.self = call->self;
        row.method.total = call->total;
        if (!vector_push(&tree->rows, row))
            return false;
        uint32_t next = call->first_callee;
        for (; next == NO_ID && node != ROOT_NODE; node = calls[node].caller)
            next = calls[node].next_callee;
        node = next;
    }
    return true;
}

bool call_tree_build(struct call_tree *tree, const struct costs *costs, size_t limit)
{
    bool is_whole = limit == SIZE_MAX;
    uint64_t share = (costs->profile->weight + SMALLEST_SHARE - 1) / SMALLEST_SHARE;
    struct builder builder = {.costs = costs, .smallest = is_whole ? 1 : max_u64(share, 1)};
    *tree = (struct call_tree){0};
    bool ok = add_stacks(&builder) && find_user_code(&builder);
    for (uint32_t node = 0; ok && node < builder.calls.count; node++) {
        uint32_t parent = builder.methods.nodes.items[node].parent;
        uint64_t total = builder.calls.items[node].total;
        tree->is_pruned |= total > 0 && total < builder.smallest;
        if (parent != ROOT_NODE && total >= builder.smallest)
            builder.calls.items[parent].large_callees++;
    }
    if (ok && show_large_calls(&builder, !is_whole, false) > limit)
        show_large_calls(&builder, true, true);
    ok = ok && rank_shown_calls(&builder);
    tree->is_pruned |= builder.ranked.count > limit;
    builder.ranked.count = (size_t)min_u64(builder.ranked.count, limit);
    ok = ok && list_rows(&builder, tree);
    stack_tree_deinit(&builder.methods);
    vector_free(&builder.calls);
    vector_free(&builder.ranked);
    free(builder.is_user_code);
    return ok;
}
