#include "model/route_tree.h"

#include "base/hash.h"
#include "base/text.h"

#include <string.h>

enum {
    MAX_DEPTH = 12,
    MAX_CHILDREN = 1000,
    MAX_NAMED_ROUTES = 16384, /* as many again can end in "*" */
    LONGEST_NAME = 64,
    SHORTEST_MIXED_ID = 8,
    LEAST_DIGITS_IN_MIXED_ID = 4,
    SHORTEST_WORD = 3,
    MOST_SIBLINGS_KEPT = 50, /* of more, only those with at least an even share among this many are kept */
};

enum {
    ANY_PART = 0
};

static uint32_t child_of(struct route_tree *tree, uint32_t parent, uint32_t part)
{
    uint32_t id = id_map_get(&tree->by_parent_and_part, id_pair(parent, part));
    if (id != NO_ID || part == NO_ID)
        return id;
    id = (uint32_t)tree->routes.count;
    struct route child = {.parent = parent, .part = part, .depth = tree->routes.items[parent].depth + 1};
    tree->routes.items[parent].child_count++;
    return vector_push(&tree->routes, child) &&
                   id_map_put(&tree->by_parent_and_part, id_pair(parent, part), id)
               ? id
               : NO_ID;
}

bool route_tree_init(struct route_tree *tree)
{
    *tree = (struct route_tree){0};
    return intern_add(&tree->parts, "*", 1) == ANY_PART && vector_push(&tree->routes, (struct route){0}) &&
           vector_push(&tree->routes, (struct route){0});
}

void route_tree_deinit(struct route_tree *tree)
{
    vector_free(&tree->routes);
    id_map_deinit(&tree->by_parent_and_part);
    id_map_deinit(&tree->by_folded_part);
    intern_deinit(&tree->parts);
}

/* Numbers, dates, GUIDs and hashes, but not "v2", "sha256" or escaped letters. */
static bool looks_like_id(const char *part, size_t size)
{
    size_t digits = 0;
    size_t letters = 0;
    for (size_t i = 0; i < size; i++) {
        if (part[i] == '%')
            i += 2;
        else
            digits += part[i] >= '0' && part[i] <= '9';
        letters += i < size && is_ascii_letter(part[i]);
    }
    return size > LONGEST_NAME || (digits > 0 && letters == 0) ||
           (size >= SHORTEST_MIXED_ID && digits >= LEAST_DIGITS_IN_MIXED_ID);
}

/* The size of the word in "sales2024" or "ORD-12345", which can tell routes apart. Other ids have none. */
static size_t word_before_number(const char *part, size_t size)
{
    size_t letters = 0;
    while (is_ascii_letter(part[letters]))
        letters++;
    bool is_word = letters >= SHORTEST_WORD && strspn(part, "abcdefABCDEF") < letters &&
                   size <= LONGEST_NAME && letters + strspn(part + letters, "0123456789-_.") == size;
    return is_word ? letters + strspn(part + letters, "-_.") : 0;
}

void write_without_ids(struct buffer *out, const char *request)
{
    for (const char *at = request; *at;) {
        size_t size = strcspn(at, "/");
        bool is_id = looks_like_id(at, size);
        buffer_append(out, at, is_id ? word_before_number(at, size) : size);
        buffer_text(out, is_id ? "{id}" : "");
        at += size;
        if (*at)
            buffer_append(out, at++, 1);
    }
}

static uint32_t descend(struct route_tree *tree, uint32_t parent, const char *part, size_t size)
{
    char folded[LONGEST_NAME];
    size_t folded_size = (size_t)min_u64(size, sizeof folded);
    for (size_t i = 0; i < folded_size; i++)
        folded[i] = (char)fold_case(part[i]);
    uint64_t key = XXH3_64bits_withSeed(folded, folded_size, parent);
    uint32_t known = id_map_get(&tree->by_folded_part, key);
    if (known != NO_ID)
        return known;
    if (tree->routes.count < MAX_NAMED_ROUTES && tree->routes.items[parent].child_count < MAX_CHILDREN) {
        uint32_t child = child_of(tree, parent, intern_add(&tree->parts, part, size));
        return child != NO_ID && id_map_put(&tree->by_folded_part, key, child) ? child : NO_ID;
    }
    bool has_room = tree->routes.count < (size_t)2 * MAX_NAMED_ROUTES ||
                    id_map_get(&tree->by_parent_and_part, id_pair(parent, ANY_PART)) != NO_ID;
    return has_room ? child_of(tree, parent, ANY_PART) : OTHER_ROUTES;
}

uint32_t route_tree_add(struct route_tree *tree, const char *request)
{
    uint32_t route = NO_ROUTE;
    for (const char *at = request;; at++) {
        size_t size = strcspn(at, "/");
        if (tree->routes.items[route].depth + 1 == MAX_DEPTH && at[size])
            return descend(tree, route, "*", 1);
        route = descend(tree, route, at, size);
        at += size;
        if (!*at || route == NO_ID || route == OTHER_ROUTES ||
            (!at[1] && tree->routes.items[route].depth > 1))
            return route;
    }
}

struct share {
    uint64_t count;
    uint64_t cost;
};

static void add_share(struct share *sum, struct share share)
{
    sum->count += share.count;
    sum->cost = add_saturating(sum->cost, share.cost);
}

struct grouping {
    const struct route_tree *tree;
    struct route_tree *grouped;
    uint32_t *places;
    struct share *shares;         /* of each route with all below it */
    struct share *grouped_shares; /* likewise */
};

static bool is_large_share(uint64_t part, uint64_t whole)
{
    return part > 0 && (double)part * MOST_SIBLINGS_KEPT >= (double)whole;
}

/* Routes whose parents were joined become siblings, so one level is done after the other. */
static bool group_level(struct grouping *grouping, uint32_t depth)
{
    const struct route_tree *tree = grouping->tree;
    struct route_tree *grouped = grouping->grouped;
    for (size_t i = 0; i < tree->routes.count; i++) {
        const struct route *route = &tree->routes.items[i];
        if (route->depth != depth)
            continue;
        struct bytes part = intern_bytes(&tree->parts, route->part);
        grouping->places[i] = child_of(grouped, grouping->places[route->parent],
                                       intern_add(&grouped->parts, part.data, part.size));
        if (grouping->places[i] == NO_ID)
            return false;
        add_share(&grouping->grouped_shares[grouping->places[i]], grouping->shares[i]);
    }
    for (size_t i = 0; i < tree->routes.count; i++) {
        if (tree->routes.items[i].depth != depth)
            continue;
        uint32_t *place = &grouping->places[i];
        struct route named = grouped->routes.items[*place];
        struct share own = grouping->grouped_shares[*place];
        struct share all = grouping->grouped_shares[named.parent];
        if (named.part == ANY_PART || grouped->routes.items[named.parent].child_count <= MOST_SIBLINGS_KEPT ||
            is_large_share(own.count, all.count) || is_large_share(own.cost, all.cost))
            continue;
        if ((*place = child_of(grouped, named.parent, ANY_PART)) == NO_ID)
            return false;
        add_share(&grouping->grouped_shares[*place], grouping->shares[i]);
    }
    return true;
}

uint32_t *route_tree_group(const struct route_tree *tree, struct route_tree *grouped)
{
    size_t count = tree->routes.count;
    /* Each route makes at most two there: one with its name, and a "*". */
    struct grouping grouping = {tree, grouped, allocate_zeroed(count, sizeof *grouping.places),
                                allocate_zeroed(count, sizeof *grouping.shares),
                                allocate_zeroed(2 * count, sizeof *grouping.shares)};
    bool ok = route_tree_init(grouped) && grouping.places && grouping.shares && grouping.grouped_shares;
    for (size_t i = count; ok && i-- > OTHER_ROUTES + 1;) {
        const struct route *route = &tree->routes.items[i];
        add_share(&grouping.shares[i], (struct share){route->count, route->cost});
        add_share(&grouping.shares[route->parent], grouping.shares[i]);
    }
    if (ok) {
        grouping.places[OTHER_ROUTES] = OTHER_ROUTES;
        grouping.grouped_shares[NO_ROUTE] = grouping.shares[NO_ROUTE];
    }
    for (uint32_t depth = 1; ok && depth <= MAX_DEPTH; depth++)
        ok = group_level(&grouping, depth);
    for (size_t i = 0; ok && i < count; i++) {
        const struct route *route = &tree->routes.items[i];
        struct route *sum = &grouped->routes.items[grouping.places[i]];
        sum->count += route->count;
        sum->unfinished += route->unfinished;
        sum->cost = add_saturating(sum->cost, route->cost);
        sum->blocked_ns = add_saturating(sum->blocked_ns, route->blocked_ns);
    }
    free(grouping.shares);
    free(grouping.grouped_shares);
    if (!ok)
        free(grouping.places);
    return ok ? grouping.places : NULL;
}

void write_route(struct buffer *out, const struct route_tree *tree, uint32_t route)
{
    if (route <= OTHER_ROUTES) {
        buffer_text(out, route == NO_ROUTE ? "[no known request]" : "[other routes]");
        return;
    }
    const struct route *last = &tree->routes.items[route];
    if (last->parent != NO_ROUTE) {
        write_route(out, tree, last->parent);
        buffer_text(out, "/");
    }
    buffer_text(out, intern_string(&tree->parts, last->part));
}
