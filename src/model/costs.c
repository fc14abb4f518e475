#include "model/costs.h"

#include "model/csharp_name.h"

#include <inttypes.h>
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

bool is_runtime_activity(const char *name)
{
    return strcmp(name, "coreclr![compiling]") == 0 || strcmp(name, "coreclr![garbage collection]") == 0;
}

static const char *name_at(const struct stack_table *stacks, uint32_t node)
{
    return intern_string(&stacks->names, node_frame(stacks, node)->name);
}

static bool is_named(const struct stack_table *stacks, uint32_t node)
{
    return node != ROOT_NODE && node_frame(stacks, node)->grade <= GRADE_INFERRED;
}

/* The innermost among the callers. NO_ID if there is none. */
static uint32_t find_runtime_activity(const struct stack_table *stacks, uint32_t node)
{
    for (; node != ROOT_NODE; node = node_parent(stacks, node))
        if (is_runtime_activity(name_at(stacks, node)))
            return node_frame(stacks, node)->name;
    return NO_ID;
}

static void write_share_text(struct buffer *out, const struct stack_table *stacks, struct unnamed_share share,
                             const char *what)
{
    buffer_format(out, "[%s code ", what);
    if (share.thread == NO_ID) {
        buffer_text(out, "called by ");
        write_csharp_name(out,
                          (struct method_name){.frame_name = intern_string(&stacks->names, share.caller)},
                          NAME_OUTER_CLASSES);
    } else {
        const struct stack_thread *thread = &stacks->threads.items[share.thread];
        const char *name = timeline_thread_name(stacks->timeline, thread->process, thread->tid);
        buffer_format(out, "on thread %" PRIu64, thread->tid);
        if (*name)
            buffer_format(out, " \"%s\"", name);
    }
    buffer_text(out, "]");
}

static bool add_share(struct costs *costs, struct unnamed_share share, const char *what, uint32_t *method)
{
    const struct stack_table *stacks = costs->profile->stacks;
    uint32_t id = intern_add(&costs->share_keys, &share, sizeof share);
    *method = (uint32_t)stacks->names.entries.count + id;
    if (id != costs->shares.count)
        return id != NO_ID;
    struct buffer text = {0};
    write_share_text(&text, stacks, share, what);
    share.text = text.failed ? NO_ID : intern_add(&costs->share_texts, text.data, text.size);
    buffer_deinit(&text);
    return share.text != NO_ID && vector_push(&costs->shares, share);
}

/* Sets `method` to what stands in for the row's leaf, if anything does. */
static bool attribute_leaf(struct costs *costs, const struct profile_row *row, uint32_t *method)
{
    const struct stack_table *stacks = costs->profile->stacks;
    if (row->node == ROOT_NODE || is_named(stacks, row->node))
        return true;
    const struct frame *leaf = node_frame(stacks, row->node);
    bool is_in_runtime = strcmp(name_at(stacks, row->node), "libcoreclr.so!?") == 0;
    uint32_t caller = node_parent(stacks, row->node);
    if (leaf->has_module && stacks->timeline->has_linux_samples)
        *method = find_runtime_activity(stacks, row->node);
    if (*method != NO_ID || (leaf->has_module && !is_in_runtime))
        return true;
    while (caller != ROOT_NODE && ((is_in_runtime && node_frame(stacks, caller)->name == leaf->name) ||
                                   is_poll_helper(name_at(stacks, caller))))
        caller = node_parent(stacks, caller);
    struct unnamed_share share = {leaf->name, caller == ROOT_NODE ? NO_ID : node_frame(stacks, caller)->name,
                                  NO_ID, NO_ID};
    if (!is_in_runtime)
        return !is_named(stacks, caller) || add_share(costs, share, "unnamed", method);
    if (!is_named(stacks, caller) || strstr(name_at(stacks, caller), "!start_thread"))
        share.thread = row->thread;
    return add_share(costs, share, "runtime", method);
}

static bool gather_stacks(struct costs *costs, bool splits_unnamed)
{
    const struct profile *profile = costs->profile;
    struct id_map known = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        struct weighted_stack stack = {row->node, row->shape == STACK_CUT, row->weight, NO_ID};
        ok = !splits_unnamed || attribute_leaf(costs, row, &stack.leaf);
        uint64_t key = id_pair((stack.leaf + 1) << 1 | stack.is_cut, stack.node);
        uint32_t index = id_map_get(&known, key);
        if (index != NO_ID)
            costs->stacks.items[index].weight += stack.weight;
        else
            ok = ok && id_map_put(&known, key, (uint32_t)costs->stacks.count) &&
                 vector_push(&costs->stacks, stack);
    }
    id_map_deinit(&known);
    return ok;
}

const struct unnamed_share *costs_unnamed_share(const struct costs *costs, uint32_t method)
{
    size_t first = costs->profile->stacks->names.entries.count;
    return method >= first && method - first < costs->shares.count ? &costs->shares.items[method - first]
                                                                   : NULL;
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
                           : id >= name_count
                               ? intern_string(&costs->share_texts, costs_unnamed_share(costs, id)->text)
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
    costs->count = profile->stacks->names.entries.count + costs->shares.count + STAND_IN_COUNT;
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
    return gather_stacks(costs, false) && sum_up_stacks(costs, is_raw);
}

bool costs_init_splitting_unnamed(struct costs *costs, const struct profile *profile)
{
    *costs = (struct costs){.profile = profile};
    return gather_stacks(costs, true) && sum_up_stacks(costs, false);
}

void costs_deinit(struct costs *costs)
{
    intern_deinit(&costs->share_keys);
    intern_deinit(&costs->share_texts);
    vector_free(&costs->shares);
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
