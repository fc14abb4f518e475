#include "model/request_table.h"

#include "base/escape.h"
#include "model/stack_choice.h"

enum {
    CLASSES_PER_DOUBLING = 64
};

struct request_table *request_table_create(const struct request_choice *choice)
{
    struct request_table *table = allocate_zeroed(1, sizeof *table);
    if (!table)
        return NULL;
    table->is_filtered = choice->text_count > 0;
    table->by_route = choice->by_route;
    for (size_t i = 0; i < choice->text_count; i++)
        buffer_format(&table->filter, "%s\"%s\"", i > 0 ? " or " : "", printable(choice->texts[i]).text);
    buffer_string(&table->filter);
    if (route_tree_init(&table->tree) && !table->filter.failed)
        return table;
    request_table_destroy(table);
    return NULL;
}

void request_table_destroy(struct request_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->unfinished.count; i++)
        free(table->unfinished.items[i].text);
    buffer_deinit(&table->filter);
    route_tree_deinit(&table->tree);
    vector_free(&table->lengths);
    id_map_deinit(&table->length_ids);
    vector_free(&table->costs);
    id_map_deinit(&table->cost_ids);
    vector_free(&table->unfinished);
    vector_free(&table->summaries);
    intern_deinit(&table->names);
    free(table);
}

static uint32_t class_of(uint64_t ns)
{
    uint32_t doublings = 0;
    for (; ns >= (uint64_t)2 * CLASSES_PER_DOUBLING; ns /= 2)
        doublings++;
    return doublings * CLASSES_PER_DOUBLING + (uint32_t)ns;
}

bool request_table_add_length(struct request_table *table, uint32_t route, uint64_t ns)
{
    uint64_t key = id_pair(route, class_of(ns));
    uint32_t id = id_map_get(&table->length_ids, key);
    if (id == NO_ID)
        return id_map_put(&table->length_ids, key, (uint32_t)table->lengths.count) &&
               vector_push(&table->lengths, (struct length_class){route, 1, ns});
    table->lengths.items[id].count++;
    table->lengths.items[id].ns = add_saturating(table->lengths.items[id].ns, ns);
    return true;
}

bool request_table_add_cost(struct request_table *table, struct route_cost cost)
{
    if (!table->by_route)
        return true;
    uint64_t key = id_pair(cost.route, cost.node);
    uint32_t id = id_map_get(&table->cost_ids, key);
    if (id == NO_ID)
        return id_map_put(&table->cost_ids, key, (uint32_t)table->costs.count) &&
               vector_push(&table->costs, cost);
    struct route_cost *sum = &table->costs.items[id];
    sum->cost = add_saturating(sum->cost, cost.cost);
    sum->blocked_ns = add_saturating(sum->blocked_ns, cost.blocked_ns);
    return true;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static uint64_t mean_of(const struct length_class *lengths)
{
    return lengths->ns / lengths->count;
}

static int compare_lengths(const void *left, const void *right)
{
    const struct length_class *a = left;
    const struct length_class *b = right;
    return a->route != b->route ? compare_numbers(a->route, b->route)
                                : compare_numbers(mean_of(a), mean_of(b));
}

static int compare_summaries(const void *left, const void *right)
{
    const struct route_summary *a = left;
    const struct route_summary *b = right;
    return a->is_no_request != b->is_no_request ? compare_numbers(a->is_no_request, b->is_no_request)
           : a->totals.cost != b->totals.cost   ? compare_numbers(b->totals.cost, a->totals.cost)
           : a->totals.count != b->totals.count ? compare_numbers(b->totals.count, a->totals.count)
                                                : compare_numbers(a->name, b->name);
}

static int compare_unfinished(const void *left, const void *right)
{
    return compare_numbers(((const struct unfinished_request *)left)->serial,
                           ((const struct unfinished_request *)right)->serial);
}

/* The least length that this share of the requests did not exceed. The classes are in order. */
static uint64_t percentile(const struct length_class *classes, size_t class_count, unsigned percent)
{
    uint64_t total = 0;
    for (size_t i = 0; i < class_count; i++)
        total += classes[i].count;
    size_t at = 0;
    for (uint64_t passed = classes[0].count; passed * 100 < total * percent;)
        passed += classes[++at].count;
    return mean_of(&classes[at]);
}

static bool add_summaries(struct request_table *table, const struct route_tree *grouped)
{
    struct buffer name = {0};
    bool ok = true;
    size_t end = 0;
    for (uint32_t i = 0; ok && i < grouped->routes.count; i++) {
        struct route_summary summary = {.totals = grouped->routes.items[i], .is_no_request = i == NO_ROUTE};
        size_t first = end;
        while (end < table->lengths.count && table->lengths.items[end].route == i)
            end++;
        summary.has_lengths = end > first;
        if (summary.has_lengths) {
            summary.median_ns = percentile(table->lengths.items + first, end - first, 50);
            summary.p99_ns = percentile(table->lengths.items + first, end - first, 99);
        }
        if (i == NO_ROUTE ? table->is_filtered : summary.totals.count == 0 && summary.totals.cost == 0)
            continue;
        name.size = 0;
        write_route(&name, grouped, i);
        summary.name = name.failed ? NO_ID : intern_add(&table->names, name.data, name.size);
        ok = summary.name != NO_ID && vector_push(&table->summaries, summary);
    }
    buffer_deinit(&name);
    return ok;
}

bool request_table_sum_up(struct request_table *table, const struct stack_test *test)
{
    for (const struct route_cost *cost = table->costs.items; cost < vector_end(&table->costs); cost++) {
        if (test && !stack_test_keeps(test, cost->node))
            continue;
        struct route *route = &table->tree.routes.items[cost->route];
        route->cost = add_saturating(route->cost, cost->cost);
        route->blocked_ns = add_saturating(route->blocked_ns, cost->blocked_ns);
    }
    struct route_tree grouped;
    uint32_t *places = route_tree_group(&table->tree, &grouped);
    for (size_t i = 0; places && i < table->lengths.count; i++)
        table->lengths.items[i].route = places[table->lengths.items[i].route];
    vector_sort(&table->lengths, compare_lengths);
    bool ok = places && add_summaries(table, &grouped);
    vector_sort(&table->summaries, compare_summaries);
    vector_sort(&table->unfinished, compare_unfinished);
    route_tree_deinit(&grouped);
    free(places);
    return ok;
}
