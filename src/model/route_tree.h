/* Groups the paths of requests into routes, in bounded memory. A route is a node of a tree whose first level
 * is the method, and whose others are the parts of the path. */
#ifndef JITSTACK_MODEL_ROUTE_TREE_H
#define JITSTACK_MODEL_ROUTE_TREE_H

#include "base/buffer.h"
#include "base/intern.h"

enum {
    NO_ROUTE = 0,     /* the root */
    OTHER_ROUTES = 1, /* those for which the tree has no room */
};

struct route {
    uint32_t parent;
    uint32_t part; /* in the tree's parts */
    uint32_t depth;
    uint32_t child_count;
    uint64_t count; /* of requests; these four are without those of its children */
    uint64_t unfinished;
    uint64_t cost;
    uint64_t blocked_ns;
};

struct route_tree {
    VECTOR(struct route) routes;
    struct id_map by_parent_and_part;
    struct id_map by_folded_part; /* a hash of the parent and of the part in one case */
    struct intern parts;
};

/* Call route_tree_deinit also after a failure. */
bool route_tree_init(struct route_tree *tree);
void route_tree_deinit(struct route_tree *tree);

/* Appends a request such as "GET /orders/17" with "{id}" for each part that looks like an id. */
void write_without_ids(struct buffer *out, const char *request);

/* The route of what write_without_ids gave, or NO_ID when out of memory. As in ASP.NET Core, case
 * and a closing slash make no difference; the first spelling is kept. */
uint32_t route_tree_add(struct route_tree *tree, const char *request);

/* Fills a new tree, in which "*" stands for the rare ones among very many siblings. Gives each route's place
 * there, for the caller to free, or NULL when out of memory. */
uint32_t *route_tree_group(const struct route_tree *tree, struct route_tree *grouped);

void write_route(struct buffer *out, const struct route_tree *tree, uint32_t route);

#endif
