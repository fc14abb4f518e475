#include "model/claim_map.h"

#include "base/machine.h"
#include "base/search.h"

#include <string.h>

/* Two nodes for each level of the tree. */
enum {
    MAX_COVER = 2 * 34
};

enum {
    BOUNDS_PER_GROUP = 16
};

/* Tree nodes are numbered from 1, and the children of n are 2n and 2n + 1. */
struct leaf_range {
    uint32_t first;
    uint32_t end;
};

void claim_map_deinit(struct claim_map *map)
{
    vector_free(&map->claims);
    vector_free(&map->bounds);
    vector_free(&map->group_starts);
    free(map->list_starts);
    free(map->lists);
    *map = (struct claim_map){0};
}

bool claim_map_add(struct claim_map *map, struct claim claim)
{
    claim.previous = claim.next = NO_ID;
    return claim.end <= claim.start || vector_push(&map->claims, claim);
}

static uint64_t address_of(const void *item)
{
    return ((const struct place *)item)->address;
}

static uint64_t space_of(const void *item)
{
    return ((const struct place *)item)->space;
}

bool sort_by_place(void *items, size_t count, size_t item_size)
{
    return sort_by_key(items, count, item_size, address_of) && sort_by_key(items, count, item_size, space_of);
}

/* `|` and `&` keep the search free of branches. */
static bool is_at_or_below(const void *item, struct place place)
{
    const struct place *at = item;
    return (at->space < place.space) | ((at->space == place.space) & (at->address <= place.address));
}

size_t count_places_up_to(const void *items, size_t count, size_t item_size, struct place place)
{
    size_t found;
    COUNT_LEADING(found, count, i, is_at_or_below((const char *)items + i * item_size, place));
    return found;
}

static uint64_t time_of(const void *claim)
{
    return (uint64_t)((const struct claim *)claim)->time ^ (uint64_t)1 << 63;
}

/* The leaf of the piece that holds the place. The first leaf lies below every bound. */
static size_t leaf_at(const struct claim_map *map, struct place place)
{
    size_t groups = count_places_up_to(map->group_starts.items, map->group_starts.count, sizeof place, place);
    if (groups == 0)
        return map->leaf_count;
    size_t first = (groups - 1) * BOUNDS_PER_GROUP;
    const union bound *group = &map->bounds.items[first];
    for (size_t at = 0; at <= BOUNDS_PER_GROUP * sizeof *group; at += CACHE_LINE)
        prefetch(group, at);
    prefetch(&map->list_starts[map->leaf_count + first], 0);
    prefetch(&map->list_starts[map->leaf_count + first], CACHE_LINE);
    size_t count =
        first + count_places_up_to(group, (size_t)min_u64(BOUNDS_PER_GROUP, map->bounds.count - first),
                                   sizeof *group, place);
    const struct claim *likely = &map->claims.items[map->bounds.items[count - 1].likely_claim];
    prefetch(likely, 0);
    prefetch(likely, sizeof *likely - 1);
    return map->leaf_count + count;
}

/* An end is a claim's start if its index is even. */
static struct place place_of_end(const struct claim_map *map, uint32_t index)
{
    const struct claim *claim = &map->claims.items[index / 2];
    return (struct place){index % 2 ? claim->end : claim->start, claim->space};
}

static bool sort_ends(const struct claim_map *map, struct keyed *ends, size_t count)
{
    bool has_one_space = true;
    for (uint32_t i = 0; i < count; i++) {
        struct place place = place_of_end(map, i);
        ends[i] = (struct keyed){place.address, i, place.space};
        has_one_space &= place.space == ends[0].extra;
    }
    if (!sort_keyed(ends, count))
        return false;
    for (size_t i = 0; !has_one_space && i < count; i++)
        ends[i].key = ends[i].extra;
    if (!has_one_space && !sort_keyed(ends, count))
        return false;
    for (size_t i = 0; !has_one_space && i < count; i++)
        ends[i].key = place_of_end(map, ends[i].index).address;
    return true;
}

/* Also gives each claim's range, counted from the first leaf. */
static bool collect_bounds(struct claim_map *map, struct leaf_range *ranges)
{
    size_t count = 2 * map->claims.count;
    struct keyed *ends = count < NO_ID / 4 ? malloc(count * sizeof *ends + 1) : NULL;
    bool ok = ends && sort_ends(map, ends, count) && vector_reserve(&map->bounds, count);
    for (size_t i = 0; ok && i < count; i++) {
        if (i == 0 || ends[i].key != ends[i - 1].key || ends[i].extra != ends[i - 1].extra)
            ok = vector_push(&map->bounds, (union bound){{ends[i].key, ends[i].extra, 0}});
        if (ok && ends[i].index % 2 == 0)
            vector_last(&map->bounds)->likely_claim = ends[i].index / 2;
        struct leaf_range *range = &ranges[ends[i].index / 2];
        *(ends[i].index % 2 ? &range->end : &range->first) = (uint32_t)map->bounds.count;
    }
    free(ends);
    for (size_t i = 0; ok && i < map->bounds.count; i += BOUNDS_PER_GROUP)
        ok = vector_push(&map->group_starts, map->bounds.items[i].place);
    for (map->leaf_count = 1; map->leaf_count <= map->bounds.count;)
        map->leaf_count *= 2;
    return ok;
}

/* The fewest nodes that together cover exactly these leaves. */
static size_t cover(struct leaf_range range, size_t nodes[MAX_COVER])
{
    size_t count = 0;
    for (; range.first < range.end; range.first /= 2, range.end /= 2) {
        if (range.first % 2)
            nodes[count++] = range.first++;
        if (range.end % 2)
            nodes[count++] = --range.end;
    }
    return count;
}

static size_t nodes_listing(const struct claim_map *map, size_t claim, const struct leaf_range *ranges,
                            size_t nodes[MAX_COVER])
{
    return map->claims.items[claim].kind == CLAIM_WALL ? 0 : cover(ranges[claim], nodes);
}

static bool build_lists(struct claim_map *map, const struct leaf_range *ranges)
{
    size_t node_count = 2 * map->leaf_count;
    size_t nodes[MAX_COVER];
    map->list_starts = allocate_zeroed(node_count + 1, sizeof *map->list_starts);
    if (!map->list_starts)
        return false;
    for (size_t i = 0; i < map->claims.count; i++)
        for (size_t n = nodes_listing(map, i, ranges, nodes); n-- > 0;)
            map->list_starts[nodes[n]]++;
    uint64_t total = 0;
    for (size_t node = 0; node <= node_count; node++) {
        total += map->list_starts[node];
        map->list_starts[node] = (uint32_t)total;
    }
    map->lists = total < NO_ID ? allocate_zeroed((size_t)total, sizeof *map->lists) : NULL;
    if (!map->lists)
        return false;
    /* Filling each list from its end moves its offset to its start. */
    for (size_t i = map->claims.count; i-- > 0;)
        for (size_t n = nodes_listing(map, i, ranges, nodes); n-- > 0;)
            map->lists[--map->list_starts[nodes[n]]] = (uint32_t)i;
    return true;
}

struct paint {
    uint32_t whole; /* the latest coat over all of the node's leaves */
    uint32_t any;   /* the latest over any of them */
};

/* Paints the leaves with a coat later than all before it, and returns the latest coat that it hides. */
static uint32_t paint_over(struct paint *tree, unsigned levels, struct leaf_range range, uint32_t coat)
{
    uint64_t hidden = 0;
    size_t nodes[MAX_COVER];
    size_t count = cover(range, nodes);
    for (size_t n = 0; n < count; n++)
        hidden = max_u64(hidden, tree[nodes[n]].any);
    for (size_t left = range.first, right = range.end - 1; levels-- > 0; left /= 2, right /= 2) {
        hidden = max_u64(hidden, max_u64(tree[left].whole, tree[right].whole));
        tree[left].any = tree[right].any = coat;
    }
    for (size_t n = 0; n < count; n++)
        tree[nodes[n]] = (struct paint){coat, coat};
    return (uint32_t)hidden;
}

static bool link_neighbours(struct claim_map *map, const struct leaf_range *ranges, unsigned levels)
{
    struct paint *tree = allocate_zeroed(2 * map->leaf_count, sizeof *tree);
    if (!tree)
        return false;
    uint32_t count = (uint32_t)map->claims.count;
    for (uint32_t i = 0; i < count; i++)
        map->claims.items[i].previous = paint_over(tree, levels, ranges[i], i + 1) - 1;
    memset(tree, 0, 2 * map->leaf_count * sizeof *tree);
    for (uint32_t i = count; i-- > 0;) {
        uint32_t hidden = paint_over(tree, levels, ranges[i], count - i);
        map->claims.items[i].next = hidden ? count - hidden : NO_ID;
    }
    free(tree);
    return true;
}

bool claim_map_seal(struct claim_map *map)
{
    struct leaf_range *ranges = allocate_zeroed(map->claims.count, sizeof *ranges);
    bool ok = ranges && vector_sort_by_key(&map->claims, time_of) && collect_bounds(map, ranges);
    unsigned levels = 0; /* walls too */
    for (size_t i = 0; ok && i < map->claims.count; i++) {
        ranges[i].first += (uint32_t)map->leaf_count;
        ranges[i].end += (uint32_t)map->leaf_count;
        uint32_t leaves = ranges[i].end - ranges[i].first;
        while (leaves >> levels)
            levels++;
        while (map->claims.items[i].kind != CLAIM_WALL && leaves >> map->levels)
            map->levels++;
    }
    ok = ok && build_lists(map, ranges) &&
         (map->survives_partial_overlap || link_neighbours(map, ranges, levels));
    free(ranges);
    return ok;
}

/* Improves `match` with the claims of one node that are nearest to the time, on each side. */
static void search_node(const struct claim_map *map, size_t node, int64_t time, struct claim_match *match)
{
    const struct claim *claims = map->claims.items;
    uint32_t first = map->list_starts[node];
    uint32_t end = map->list_starts[node + 1];
    size_t earlier;
    COUNT_LEADING(earlier, end - first, i, claims[map->lists[first + i]].time <= time);
    size_t low = first + earlier;
    if (low > first && (!match->before || &claims[map->lists[low - 1]] > match->before))
        match->before = &claims[map->lists[low - 1]];
    if (low < end && (!match->after || &claims[map->lists[low]] < match->after))
        match->after = &claims[map->lists[low]];
}

struct claim_match claim_map_find(const struct claim_map *map, struct place place, int64_t time,
                                  struct time_span *span)
{
    struct claim_match match = {0};
    if (map->levels == 0)
        return match;
    size_t node = leaf_at(map, place);
    for (unsigned level = 0; level < map->levels; level++, node /= 2)
        search_node(map, node, time, &match);
    match.is_ever_claimed = match.before || match.after;

    if (match.before) {
        int64_t until = match.before->next == NO_ID ? INT64_MAX : map->claims.items[match.before->next].time;
        span_split(span, match.before->time, time);
        span_split(span, until, time);
        if (match.before->kind == CLAIM_UNLOAD || time >= until)
            match.before = NULL;
    }
    if (match.after) {
        int64_t since =
            match.after->previous == NO_ID ? INT64_MIN : map->claims.items[match.after->previous].time;
        span_split(span, match.after->time, time);
        span_split(span, since, time);
        if (match.after->kind == CLAIM_LOAD || time < since)
            match.after = NULL;
    }
    return match;
}
