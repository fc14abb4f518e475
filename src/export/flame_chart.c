#include "export/flame_chart.h"

#include "export/sample_order.h"

struct walk {
    const struct profile *profile;
    const struct flame_visitor *visitor;
    struct output *output;
    VECTOR(struct chart_frame) open; /* root first */
    VECTOR(struct chart_frame) next; /* the stack of `row`, leaf first */
    uint32_t row;
};

static bool load_row(struct walk *walk, uint32_t row)
{
    const struct profile *profile = walk->profile;
    walk->row = row;
    walk->next.count = 0;
    uint32_t node = profile_recorded_stack(profile, &profile->rows.items[row]);
    struct chart_frame no_stack = {(uint32_t)profile->stacks->names.entries.count,
                                   (uint32_t)profile->stacks->tree.nodes.count};
    if (node == ROOT_NODE && !vector_push(&walk->next, no_stack))
        return false;
    for (; node != ROOT_NODE; node = node_parent(profile->stacks, node))
        if (!vector_push(&walk->next, (struct chart_frame){node_frame(profile->stacks, node)->name, node}))
            return false;
    return vector_reserve(&walk->open, walk->next.count);
}

static struct chart_frame next_at(const struct walk *walk, size_t depth)
{
    return walk->next.items[walk->next.count - 1 - depth];
}

static size_t shared_depth(const struct walk *walk)
{
    size_t depth = 0;
    while (depth < walk->open.count && depth < walk->next.count &&
           walk->open.items[depth].name == next_at(walk, depth).name)
        depth++;
    return depth;
}

static bool reopens(const struct walk *walk, size_t shared)
{
    for (size_t i = shared; shared < walk->next.count && i < walk->open.count; i++)
        if (walk->open.items[i].name == next_at(walk, shared).name)
            return true;
    return false;
}

static void close_down_to(struct walk *walk, size_t depth)
{
    while (walk->open.count > depth)
        walk->visitor->frame(walk->visitor->context, false, walk->open.items[--walk->open.count]);
}

static bool visit_sample(struct walk *walk, const struct profile_sample *sample)
{
    const struct flame_visitor *visitor = walk->visitor;
    size_t shared = walk->open.count;
    if (sample->row != walk->row) {
        if (!load_row(walk, sample->row))
            return false;
        shared = shared_depth(walk);
    }
    if (visitor->begin_sample && visitor->begin_sample(visitor->context, sample, reopens(walk, shared)))
        shared = 0;
    close_down_to(walk, shared);
    for (; walk->open.count < walk->next.count; walk->open.count++) {
        walk->open.items[walk->open.count] = next_at(walk, walk->open.count);
        visitor->frame(visitor->context, true, walk->open.items[walk->open.count]);
    }
    if (visitor->end_sample)
        visitor->end_sample(visitor->context, sample);
    return true;
}

static bool visit_thread(struct walk *walk, const struct sample_order *order, uint32_t thread)
{
    const struct flame_visitor *visitor = walk->visitor;
    if (visitor->begin_thread && !visitor->begin_thread(visitor->context, thread))
        return false;
    for (size_t i = order->starts[thread]; i < order->starts[thread + 1] && output_drain(walk->output); i++)
        if (order->samples[i]->weight > 0 && !visit_sample(walk, order->samples[i]))
            return false;
    close_down_to(walk, 0);
    if (visitor->end_thread)
        visitor->end_thread(visitor->context);
    return true;
}

bool flame_chart_walk(const struct profile *profile, struct output *output,
                      const struct flame_visitor *visitor)
{
    struct sample_order order;
    struct walk walk = {.profile = profile, .visitor = visitor, .output = output, .row = NO_ID};
    bool ok = sample_order_init(&order, profile);
    for (uint32_t thread = 0; ok && thread < profile->stacks->threads.count; thread++)
        if (order.starts[thread] < order.starts[thread + 1])
            ok = visit_thread(&walk, &order, thread);
    vector_free(&walk.open);
    vector_free(&walk.next);
    sample_order_deinit(&order);
    return ok;
}
