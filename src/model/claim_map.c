#include "model/claim_map.h"

#include "base/machine.h"
#include "base/search.h"

#include <string.h>

/* Two nodes for each level of the tree. */
enum {
    MAX_COVER = 2 * 34
};

enum {
    BOUNDS_PER_GROUP = 16,
    LARGEST_TOP_INDEX = 128,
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
    for (size_t i = 0; i < MOST_BOUND_INDEXES; i++)
        vector_free(&map->indexes[i]);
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

static size_t count_bounds_up_to(const struct bound *bounds, size_t count, struct place place)
{
    size_t found;
    COUNT_LEADING(found, count, i,
                  is_at_or_below(&(struct place){bounds[i].address, bounds[i].space}, place));
    return found;
}

/* The same, given the same count among every 16th item, which is not 0. */
static size_t count_within_group(const struct bound *bounds, size_t count, size_t groups, struct place place)
{
    size_t first = (groups - 1) * BOUNDS_PER_GROUP;
    size_t size = (size_t)min_u64(BOUNDS_PER_GROUP, count - first);
    prefetch_range(&bounds[first], BOUNDS_PER_GROUP * sizeof *bounds);
    return first + 1 + count_bounds_up_to(&bounds[first + 1], size - 1, place);
}

/* The piece that holds the place. Piece 0 lies below every bound, and piece n starts at bound n - 1. */
static size_t piece_at(const struct claim_map *map, struct place place)
{
    unsigned top = map->index_count - 1;
    size_t count = count_bounds_up_to(map->indexes[top].items, map->indexes[top].count, place);
    if (count == 0)
        return 0;
    for (unsigned i = top; i-- > 0;)
        count = count_within_group(map->indexes[i].items, map->indexes[i].count, count, place);
    return count_within_group(map->bounds.items, map->bounds.count, count, place);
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
    size_t open_count = 0;
    uint32_t open_claims = 0; /* their numbers, combined by exclusive or */
    for (size_t i = 0; ok && i < count; i++) {
        if (i == 0 || ends[i].key != ends[i - 1].key || ends[i].extra != ends[i - 1].extra)
            map->bounds.items[map->bounds.count++] = (struct bound){ends[i].key, ends[i].extra, NO_ID};
        open_count = ends[i].index % 2 ? open_count - 1 : open_count + 1;
        open_claims ^= ends[i].index / 2;
        vector_last(&map->bounds)->only_claim = open_count == 1 ? open_claims : NO_ID;
        struct leaf_range *range = &ranges[ends[i].index / 2];
        *(ends[i].index % 2 ? &range->end : &range->first) = (uint32_t)map->bounds.count;
    }
    free(ends);
    for (map->leaf_count = 1; map->leaf_count <= map->bounds.count;)
        map->leaf_count *= 2;
    return ok;
}

static bool index_bounds(struct claim_map *map)
{
    size_t step = 1;
    do {
        step *= BOUNDS_PER_GROUP;
        for (size_t i = 0; i < map->bounds.count; i += step)
            if (!vector_push(&map->indexes[map->index_count], map->bounds.items[i]))
                return false;
    } while (++map->index_count < MOST_BOUND_INDEXES && map->bounds.count / step > LARGEST_TOP_INDEX);
    return true;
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
    bool ok = ranges && vector_sort_by_key(&map->claims, time_of) && collect_bounds(map, ranges) &&
              index_bounds(map);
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

static struct claim_match nearest_claims(const struct claim_map *map, size_t piece, int64_t time)
{
    struct claim_match match = {0};
    uint32_t only = piece > 0 ? map->bounds.items[piece - 1].only_claim : NO_ID;
    if (only != NO_ID) {
        const struct claim *claim = &map->claims.items[only];
        if (claim->kind != CLAIM_WALL)
            *(claim->time <= time ? &match.before : &match.after) = claim;
        return match;
    }
    size_t node = map->leaf_count + piece;
    for (unsigned level = 0; level < map->levels; level++, node /= 2)
        search_node(map, node, time, &match);
    return match;
}

struct claim_match claim_map_find(const struct claim_map *map, struct place place, int64_t time,
                                  struct time_span *span)
{
    if (map->levels == 0)
        return (struct claim_match){0};
    struct claim_match match = nearest_claims(map, piece_at(map, place), time);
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
