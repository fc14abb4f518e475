#include "model/costs.h"

#include "model/csharp_name.h"

#include <string.h>

enum {
    STAND_IN_CUT,
    STAND_IN_NO_STACK,
    STAND_IN_COUNT
};

/* Visits a stack's methods from its leaf to its root. */
struct walk {
    const struct costs *costs;
    uint32_t node;
    uint32_t leaf;
    uint32_t stand_in; /* comes last, unless it is NO_ID */
};

static uint32_t stand_in_id(const struct costs *costs, uint32_t stand_in)
{
    return (uint32_t)costs->count - STAND_IN_COUNT + stand_in;
}

static struct walk walk_from(const struct costs *costs, const struct weighted_stack *stack)
{
    uint32_t stand_in = stack->node == ROOT_NODE ? stand_in_id(costs, STAND_IN_NO_STACK)
                        : stack->is_cut          ? stand_in_id(costs, STAND_IN_CUT)
                                                 : NO_ID;
    return (struct walk){costs, stack->node, stack->leaf, stand_in};
}

/* NO_ID after the last. */
static uint32_t walk_next(struct walk *walk)
{
    if (walk->leaf != NO_ID) {
        uint32_t leaf = walk->leaf;
        walk->leaf = NO_ID;
        walk->node = node_parent(walk->costs->profile->stacks, walk->node);
        return leaf;
    }
    while (walk->node != ROOT_NODE) {
        uint32_t name =
            walk->costs->name_by_frame[walk->costs->profile->stacks->tree.nodes.items[walk->node].frame];
        walk->node = node_parent(walk->costs->profile->stacks, walk->node);
        if (!walk->costs->is_hidden[name] ||
            walk->node == ROOT_NODE) /* with no caller, a helper keeps its cost */
            return name;
    }
    uint32_t stand_in = walk->stand_in;
    walk->stand_in = NO_ID;
    return stand_in;
}

static bool is_poll_helper(const char *name)
{
    static const char type[] = "!System.Threading.Thread.";
    const char *found = strstr(name, type);
    if (!found)
        return false;
    const char *method = found + sizeof type - 1;
    return strncmp(method + (*method == '<'), "PollGC", 6) == 0;
}

/* Since .NET 9 a throw starts in managed code of the runtime's. */
static bool is_throw_helper(const char *name)
{
    return strstr(name, "!System.Runtime.EH.") != NULL;
}

static bool gather_stacks(struct costs *costs)
{
    const struct profile *profile = costs->profile;
    struct id_map known = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        struct weighted_stack stack = {row->node, row->shape == STACK_CUT, row->weight, NO_ID};
        uint64_t key = id_pair(stack.is_cut, stack.node);
        uint32_t index = id_map_get(&known, key);
        if (index != NO_ID)
            costs->stacks.items[index].weight += stack.weight;
        else
            ok = id_map_put(&known, key, (uint32_t)costs->stacks.count) && vector_push(&costs->stacks, stack);
    }
    id_map_deinit(&known);
    return ok;
}

/* The frame by which `collect` says what the runtime is doing, among the callers. NO_ID if there is none. */
static uint32_t find_runtime_label(const struct stack_table *stacks, uint32_t node)
{
    static const char start[] = "coreclr![";
    for (; node != ROOT_NODE; node = node_parent(stacks, node))
        if (strncmp(intern_string(&stacks->names, node_frame(stacks, node)->name), start, strlen(start)) == 0)
            return node_frame(stacks, node)->name;
    return NO_ID;
}

static bool split_unnamed_leaves(struct costs *costs)
{
    const struct stack_table *stacks = costs->profile->stacks;
    struct buffer text = {0};
    for (struct weighted_stack *stack = costs->stacks.items; stack < vector_end(&costs->stacks); stack++) {
        if (stack->node == ROOT_NODE || node_parent(stacks, stack->node) == ROOT_NODE)
            continue;
        const struct frame *leaf = node_frame(stacks, stack->node);
        const struct frame *caller = node_frame(stacks, node_parent(stacks, stack->node));
        if (leaf->grade > GRADE_INFERRED && leaf->has_module && stacks->timeline->has_linux_samples)
            stack->leaf = find_runtime_label(stacks, stack->node);
        if (leaf->grade <= GRADE_INFERRED || leaf->has_module || caller->grade > GRADE_INFERRED)
            continue;
        text.size = 0;
        buffer_text(&text, "[unnamed code called by ");
        write_csharp_name(&text,
                          (struct method_name){.frame_name = intern_string(&stacks->names, caller->name)},
                          NAME_OUTER_CLASSES);
        buffer_text(&text, "]");
        uint32_t id = text.failed ? NO_ID : intern_add(&costs->leaves, text.data, text.size);
        text.failed |= id == NO_ID;
        stack->leaf = (uint32_t)stacks->names.entries.count + id;
    }
    bool ok = !text.failed;
    buffer_deinit(&text);
    return ok;
}

static void describe_methods(struct costs *costs, bool is_raw)
{
    const struct profile *profile = costs->profile;
    uint32_t name_count = (uint32_t)profile->stacks->names.entries.count;
    const char *cut_name =
        profile->stacks->timeline->has_linux_samples ? "[unfinished stack]" : "[stack cut at 100 frames]";
    for (uint32_t id = 0; id < costs->count; id++) {
        const char *name = id == stand_in_id(costs, STAND_IN_CUT)        ? cut_name
                           : id == stand_in_id(costs, STAND_IN_NO_STACK) ? "[no stack]"
                           : id >= name_count ? intern_string(&costs->leaves, id - name_count)
                                              : intern_string(&profile->stacks->names, id);
        costs->by_id[id] = (struct method_cost){
            .name = name, .id = id, .grade = id < name_count ? GRADE_EXACT : GRADE_UNNAMED};
        costs->is_hidden[id] = !is_raw && (is_poll_helper(name) ||
                                           (profile->metric->hides_throw_helpers && is_throw_helper(name)));
    }
    for (size_t i = 0; i < profile->stacks->frames.count; i++) {
        const struct frame *frame = &profile->stacks->frames.items[i];
        costs->name_by_frame[i] = frame->name;
        if (frame->grade > costs->by_id[frame->name].grade)
            costs->by_id[frame->name].grade = frame->grade;
    }
}

/* `seen_in` holds, for each method, the last stack that was charged to it. */
static void charge_once(struct method_cost *methods, size_t *seen_in, uint32_t method, size_t stack,
                        uint64_t weight)
{
    if (seen_in[method] != stack + 1)
        methods[method].total += weight;
    seen_in[method] = stack + 1;
}

static bool add_up(struct costs *costs)
{
    size_t *seen_in = allocate_zeroed(costs->count, sizeof *seen_in);
    if (!seen_in)
        return false;
    for (size_t i = 0; i < costs->stacks.count; i++) {
        const struct weighted_stack *stack = &costs->stacks.items[i];
        struct walk walk = walk_from(costs, stack);
        uint32_t method = walk_next(&walk);
        costs->by_id[method].self += stack->weight;
        if (stack->node != ROOT_NODE && stack->leaf == NO_ID &&
            method != node_frame(costs->profile->stacks, stack->node)->name)
            costs->moved_weight += stack->weight;
        for (; method != NO_ID; method = walk_next(&walk))
            charge_once(costs->by_id, seen_in, method, i, stack->weight);
    }
    costs->cut_weight = costs->by_id[stand_in_id(costs, STAND_IN_CUT)].total;
    free(seen_in);
    return true;
}

static bool sum_up_stacks(struct costs *costs, bool is_raw)
{
    const struct profile *profile = costs->profile;
    costs->count = profile->stacks->names.entries.count + costs->leaves.entries.count + STAND_IN_COUNT;
    costs->by_id = allocate_zeroed(costs->count, sizeof *costs->by_id);
    costs->is_hidden = allocate_zeroed(costs->count, sizeof *costs->is_hidden);
    costs->name_by_frame = allocate_zeroed(profile->stacks->frames.count, sizeof *costs->name_by_frame);
    if (!costs->by_id || !costs->is_hidden || !costs->name_by_frame)
        return false;
    describe_methods(costs, is_raw);
    return add_up(costs);
}

bool costs_init(struct costs *costs, const struct profile *profile, bool is_raw)
{
    *costs = (struct costs){.profile = profile};
    return gather_stacks(costs) && sum_up_stacks(costs, is_raw);
}

bool costs_init_splitting_unnamed(struct costs *costs, const struct profile *profile)
{
    *costs = (struct costs){.profile = profile};
    return gather_stacks(costs) && split_unnamed_leaves(costs) && sum_up_stacks(costs, false);
}

void costs_deinit(struct costs *costs)
{
    intern_deinit(&costs->leaves);
    vector_free(&costs->stacks);
    free(costs->by_id);
    free(costs->is_hidden);
    free(costs->name_by_frame);
}

static int compare_totals(const void *left, const void *right)
{
    const struct method_cost *a = left;
    const struct method_cost *b = right;
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    return a->self != b->self ? COMPARE(b->self, a->self) : strcmp(a->name, b->name);
}

static int compare_selves(const void *left, const void *right)
{
    const struct method_cost *a = left;
    const struct method_cost *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : compare_totals(left, right);
}

static bool rank(const struct method_cost *methods, size_t count, bool by_total, size_t most,
                 struct cost_list *list)
{
    int (*compare)(const void *, const void *) = by_total ? compare_totals : compare_selves;
    bool is_full = false;
    list->methods.count = 0;
    for (size_t id = 0; id < count; id++) {
        if (methods[id].total == 0 || (is_full && compare(&methods[id], &list->methods.items[most - 1]) > 0))
            continue;
        if (!vector_push(&list->methods, methods[id]))
            return false;
        if (list->methods.count / 2 > most) { /* the rest need no order */
            vector_sort(&list->methods, compare);
            list->methods.count = most;
            is_full = true;
        }
    }
    vector_sort(&list->methods, compare);
    return true;
}

bool costs_rank(const struct costs *costs, bool by_total, size_t most, struct cost_list *list)
{
    return rank(costs->by_id, costs->count, by_total, most, list);
}

bool costs_related(const struct costs *costs, uint32_t method, enum relation relation, struct cost_list *list)
{
    struct method_cost *related = allocate_zeroed(costs->count, sizeof *related);
    size_t *seen_in = allocate_zeroed(costs->count, sizeof *seen_in);
    bool ok = related && seen_in;
    for (uint32_t id = 0; ok && id < costs->count; id++)
        related[id] =
            (struct method_cost){.name = costs->by_id[id].name, .id = id, .grade = costs->by_id[id].grade};
    for (size_t i = 0; ok && i < costs->stacks.count; i++) {
        struct walk walk = walk_from(costs, &costs->stacks.items[i]);
        for (uint32_t callee = walk_next(&walk), caller; (caller = walk_next(&walk)) != NO_ID;
             callee = caller)
            if ((relation == RELATION_CALLERS ? callee : caller) == method)
                charge_once(related, seen_in, relation == RELATION_CALLERS ? caller : callee, i,
                            costs->stacks.items[i].weight);
    }
    ok = ok && rank(related, costs->count, true, SIZE_MAX, list);
    free(related);
    free(seen_in);
    return ok;
}

bool costs_path(const struct costs *costs, const struct weighted_stack *stack, struct method_path *path)
{
    struct walk walk = walk_from(costs, stack);
    path->ids.count = 0;
    for (uint32_t method; (method = walk_next(&walk)) != NO_ID;)
        if (!vector_push(&path->ids, method))
            return false;
    for (size_t low = 0, high = path->ids.count; low + 1 < high; low++, high--) {
        uint32_t method = path->ids.items[low];
        path->ids.items[low] = path->ids.items[high - 1];
        path->ids.items[high - 1] = method;
    }
    return true;
}
