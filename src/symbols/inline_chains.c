#include "symbols/inline_chains.h"

enum {
    IL_PROLOG = -2,
    IL_EPILOG = -3,
};

struct checked_node {
    struct il_method method;
    uint32_t parent;      /* an earlier node; NO_ID for the root, and if it is not known */
    uint32_t call_offset; /* in its parent's IL, or NO_ID */
    bool is_called;       /* by its parent's IL */
};

/* Empty for a body that has none. */
struct checked_tree {
    VECTOR(struct checked_node) nodes;
    VECTOR(struct inline_mapping) mappings;
    struct il_map plain; /* the body's IL map */
};

/* Of a node's calls that can reach one callee. */
struct call_tally {
    int64_t own;      /* without those that were inlined */
    bool has_any;     /* in itself or in what is inlined into it */
    bool has_unknown; /* a node there whose IL is not at hand */
};

/* Which calls can reach a callee, from the surest to the least. */
enum reach {
    REACH_BY_NAME,
    REACH_BY_DELEGATE,
    REACH_BY_TAIL_CALL, /* of another method, whose frame is gone */
    REACH_COUNT
};

static void checked_tree_deinit(struct checked_tree *tree)
{
    vector_free(&tree->nodes);
    vector_free(&tree->mappings);
    vector_free(&tree->plain.entries);
}

void inline_chains_deinit(struct inline_chains *chains)
{
    il_methods_deinit(&chains->methods);
    free(chains->versions);
    for (size_t i = 0; i < chains->trees.count; i++)
        checked_tree_deinit(&chains->trees.items[i]);
    vector_free(&chains->trees);
    id_map_deinit(&chains->tree_by_body);
    vector_free(&chains->tallies);
    buffer_deinit(&chains->joined);
}

/* The JIT can guess a delegate's target and inline it. */
static struct call_range calls_between(const struct inline_chains *chains, const struct checked_node *caller,
                                       const struct checked_node *callee)
{
    if (!callee->method.is_read)
        return (struct call_range){0};
    struct call_range named =
        il_methods_calls_to(&chains->methods, &caller->method, callee->method.as_callee);
    return named.count > 0 ? named : il_methods_calls_to(&chains->methods, &caller->method, CALLEE_UNKNOWN);
}

static bool has_offset(struct call_range range, uint32_t offset)
{
    size_t before;
    COUNT_LEADING(before, range.count, i, range.calls[i].offset < offset);
    return before < range.count && range.calls[before].offset == offset;
}

static void follow_links(struct checked_tree *tree, const struct inline_tree *sent)
{
    struct checked_node *nodes = tree->nodes.items;
    for (uint32_t parent = 0; parent < sent->node_count; parent++)
        for (uint32_t child = inline_tree_node(sent, parent).first_child;
             child > parent && child < sent->node_count && nodes[child].parent == NO_ID;
             child = inline_tree_node(sent, child).next_sibling)
            nodes[child].parent = parent;
}

static bool has_sound_offsets(const struct inline_chains *chains, const struct checked_tree *tree)
{
    size_t right = 0;
    size_t wrong = 0;
    for (const struct checked_node *node = tree->nodes.items; node < vector_end(&tree->nodes); node++) {
        struct call_range calls = node->parent == NO_ID
                                      ? (struct call_range){0}
                                      : calls_between(chains, &tree->nodes.items[node->parent], node);
        if (calls.count > 0)
            ++*(has_offset(calls, node->call_offset) ? &right : &wrong);
    }
    return right >= 3 * wrong;
}

/* Nodes are numbered as they are inlined, depth first. So the parent is the node before or one of its
 * ancestors. */
static uint32_t find_lost_parent(const struct inline_chains *chains, const struct checked_tree *tree,
                                 uint32_t index)
{
    const struct checked_node *nodes = tree->nodes.items;
    uint32_t at = index - 1;
    for (int steps = 0; at != NO_ID && steps <= MOST_INLINED_FRAMES; steps++, at = nodes[at].parent) {
        if (!nodes[at].method.is_read)
            break;
        if (has_offset(calls_between(chains, &nodes[at], &nodes[index]), nodes[index].call_offset))
            return at;
    }
    return NO_ID;
}

static void check_links(const struct inline_chains *chains, struct checked_tree *tree)
{
    bool trusts_offsets = has_sound_offsets(chains, tree);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        struct checked_node *node = &tree->nodes.items[i];
        if (node->parent == NO_ID && trusts_offsets)
            node->parent = find_lost_parent(chains, tree, i);
        if (node->parent == NO_ID)
            continue;
        struct call_range calls = calls_between(chains, &tree->nodes.items[node->parent], node);
        node->is_called = calls.count > 0;
        if (!trusts_offsets || !has_offset(calls, node->call_offset))
            node->call_offset = calls.count == 1 ? calls.calls[0].offset : NO_ID;
    }
}

/* False if they are not of this body, whose method id another method may have had. */
static bool copy_mappings(struct checked_tree *tree, const struct inline_tree *sent, uint32_t code_size)
{
    for (uint32_t i = 0, last = 0; i < sent->mapping_count; i++) {
        struct inline_mapping mapping = inline_tree_mapping(sent, i);
        if (mapping.native_offset < last || mapping.native_offset > code_size ||
            mapping.node >= sent->node_count)
            return false;
        last = mapping.native_offset;
        tree->mappings.items[i] = mapping;
    }
    tree->mappings.count = sent->mapping_count;
    return true;
}

static bool read_plain_map(struct inline_chains *chains, uint32_t body, struct il_map *map)
{
    const struct evidence *evidence = chains->methods.evidence;
    if (!chains->versions) {
        chains->version_count = evidence->timeline->code.bodies.entries.count;
        chains->versions = il_maps_bind(evidence);
    }
    return chains->versions && (body >= chains->version_count || chains->versions[body].il_map == NO_ID ||
                                il_maps_decode(evidence, chains->versions[body].il_map, map));
}

static bool read_tree(struct inline_chains *chains, uint32_t body_id, struct checked_tree *tree)
{
    const struct evidence *evidence = chains->methods.evidence;
    const struct code_body *body = code_map_body(&evidence->timeline->code, body_id);
    uint32_t pid = timeline_process(evidence->timeline, body->process)->pid;
    struct inline_tree sent;
    int64_t time;
    if (!inline_trees_find(&evidence->inline_trees,
                           (struct compiled_method){pid, body->method_id, body->code_version},
                           &chains->joined, &sent, &time) ||
        process_table_find(&evidence->timeline->processes, pid, time) != body->process)
        return !chains->joined.failed;
    if (!vector_reserve(&tree->mappings, (size_t)sent.mapping_count + 1))
        return false;
    if (!copy_mappings(tree, &sent, body->size))
        return true;
    for (uint32_t i = 0; i < sent.node_count; i++) {
        struct inline_node node = inline_tree_node(&sent, i);
        struct checked_node checked = {.parent = NO_ID, .call_offset = node.call_offset};
        if (!il_methods_find(&chains->methods, body->process, node.method_id, time, &checked.method) ||
            !vector_push(&tree->nodes, checked))
            return false;
    }
    tree->nodes.items[0].method.is_read &= tree->nodes.items[0].method.token == body->token;
    follow_links(tree, &sent);
    check_links(chains, tree);
    return read_plain_map(chains, body_id, &tree->plain);
}

/* NULL on failure. */
static const struct checked_tree *tree_of(struct inline_chains *chains, uint32_t body)
{
    uint32_t index = id_map_get(&chains->tree_by_body, body);
    if (index != NO_ID)
        return &chains->trees.items[index];
    struct checked_tree tree = {0};
    if (!read_tree(chains, body, &tree) || !vector_push(&chains->trees, tree)) {
        checked_tree_deinit(&tree);
        return NULL;
    }
    return id_map_put(&chains->tree_by_body, body, (uint32_t)chains->trees.count - 1)
               ? vector_last(&chains->trees)
               : NULL;
}

/* NULL where there is none. The tree's mappings let the last statement reach over an epilog, or over the
 * prolog of a handler, which only the plain map shows. */
static const struct inline_mapping *mapping_at(const struct checked_tree *tree, uint32_t offset)
{
    size_t count;
    size_t plain_count;
    COUNT_LEADING(count, tree->mappings.count, i, tree->mappings.items[i].native_offset <= offset);
    COUNT_LEADING(plain_count, tree->plain.entries.count, i,
                  tree->plain.entries.items[i].native_offset <= offset);
    const struct inline_mapping *mapping = count > 0 ? &tree->mappings.items[count - 1] : NULL;
    const struct il_entry *plain = plain_count > 0 ? &tree->plain.entries.items[plain_count - 1] : NULL;
    bool is_outside = mapping && plain && (plain->il_offset == IL_PROLOG || plain->il_offset == IL_EPILOG) &&
                      plain->native_offset > mapping->native_offset;
    return is_outside ? NULL : mapping;
}

/* Fills the tallies. A virtual call can be inlined for one type and still be made for the others. */
static void tally_calls(struct inline_chains *chains, const struct checked_tree *tree, uint32_t callee,
                        enum reach reach)
{
    struct call_tally *tallies = chains->tallies.items;
    memset(tallies, 0, tree->nodes.count * sizeof *tallies);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        const struct checked_node *node = &tree->nodes.items[i];
        const struct il_method *method = &node->method;
        uint32_t wanted = reach == REACH_BY_NAME ? callee : CALLEE_UNKNOWN;
        tallies[i].own += reach == REACH_BY_TAIL_CALL
                              ? method->call_count
                              : (int64_t)il_methods_calls_to(&chains->methods, method, wanted).count;
        tallies[i].has_any |= tallies[i].own > 0;
        tallies[i].has_unknown |= !method->is_read;
        if (node->parent == NO_ID)
            continue;
        struct call_tally *above = &tallies[node->parent];
        above->has_any |= tallies[i].has_any;
        above->has_unknown |= tallies[i].has_unknown;
        above->own -=
            node->is_called && !method->is_virtual &&
            (reach == REACH_BY_TAIL_CALL || (reach == REACH_BY_NAME && method->as_callee == callee));
    }
}

/* Sets `*count` to how many nodes of the path, which starts below the root, can have made the call. */
static bool count_callers(struct inline_chains *chains, const struct checked_tree *tree, const uint32_t *path,
                          const struct code_body *called, uint32_t *count, uint32_t *callee)
{
    bool is_helper;
    if (!il_methods_callee_of(&chains->methods, called, callee, &is_helper) ||
        !vector_reserve(&chains->tallies, tree->nodes.count))
        return false;
    const struct call_tally *tallies = chains->tallies.items;
    for (enum reach reach = 0; reach < REACH_COUNT; reach++) {
        tally_calls(chains, tree, *callee, reach);
        if (tallies[0].has_any)
            break;
        if (is_helper)
            return true;
    }
    while (*count > 0 && !tallies[path[*count - 1]].has_any && !tallies[path[*count - 1]].has_unknown)
        --*count;
    return true;
}

/* Gives the nodes below the root, outermost first. False if they do not lead up to it. */
static bool find_path(const struct checked_tree *tree, uint32_t last, uint32_t *path, uint32_t *count)
{
    uint32_t at = last;
    for (*count = 0; at != 0 && at != NO_ID && *count < MOST_INLINED_FRAMES; ++*count)
        at = tree->nodes.items[at].parent;
    for (uint32_t i = *count; at == 0 && i-- > 0; last = tree->nodes.items[last].parent)
        path[i] = last;
    return at == 0;
}

/* The first of the root and the path whose IL is not at hand, or NULL. Shortens the path to what precedes it.
 */
static const struct il_method *find_unread(const struct checked_tree *tree, const uint32_t *path,
                                           uint32_t *count)
{
    for (uint32_t i = 0; i <= *count; i++) {
        const struct il_method *method = &tree->nodes.items[i == 0 ? 0 : path[i - 1]].method;
        if (!method->is_read) {
            *count = i - (i > 0);
            return method;
        }
    }
    return NULL;
}

static bool is_named_method(const struct code_body *body)
{
    return body && body->spelling == SPELLING_CLR && body->name != NO_ID;
}

static bool check_chain(struct inline_chains *chains, const struct checked_tree *tree,
                        const struct inline_mapping *mapping, struct inline_site site,
                        struct inline_chain *chain)
{
    const struct code_map *code = &chains->methods.evidence->timeline->code;
    const struct checked_node *nodes = tree->nodes.items;
    uint32_t path[MOST_INLINED_FRAMES] = {0};
    uint32_t mapped;
    if (!find_path(tree, mapping->node, path, &mapped)) {
        const struct il_method *own = &nodes[nodes[0].method.is_read ? mapping->node : 0].method;
        *(own->is_read ? &chain->contradicted : &chain->unchecked) = mapped;
        chain->missing_module = own->is_read ? NO_ID : own->module;
        return true;
    }
    uint32_t readable = mapped;
    const struct il_method *unread = find_unread(tree, path, &readable);
    chain->missing_module = unread ? unread->module : NO_ID;
    chain->unchecked = mapped - readable;

    uint32_t kept = 0;
    while (kept < readable && nodes[path[kept]].is_called)
        kept++;
    uint32_t linked = kept;
    uint32_t callee = CALLEE_UNKNOWN;
    const struct code_body *called = site.callee == NO_ID ? NULL : code_map_body(code, site.callee);
    if (kept > 0 && is_named_method(called) && !count_callers(chains, tree, path, called, &kept, &callee))
        return false;

    for (; chain->count < kept; chain->count++) {
        uint32_t i = chain->count;
        const struct il_method *method = &nodes[path[i]].method;
        struct inlined_frame *frame = &chain->frames[i];
        if (!il_methods_add_body(&chains->methods, method, code_map_body(code, site.body), &frame->body))
            return false;
        if (frame->body == NO_ID)
            break;
        if (i + 1 == mapped) {
            frame->il_offset = mapping->il_offset < 0 ? NO_ID : (uint32_t)mapping->il_offset;
        } else if (i + 1 < kept || kept == linked) {
            frame->il_offset = nodes[path[i + 1]].is_called ? nodes[path[i + 1]].call_offset : NO_ID;
        } else { /* the mapping is wrong, so only the call itself can tell */
            struct call_range calls = il_methods_calls_to(&chains->methods, method, callee);
            frame->il_offset = calls.count == 1 ? calls.calls[0].offset : NO_ID;
        }
    }
    chain->call_offset = chain->count > 0 ? nodes[path[0]].call_offset : NO_ID;
    chain->contradicted = readable - chain->count;
    return true;
}

static bool find_chain(void *context, struct inline_site site, struct inline_chain *chain)
{
    struct inline_chains *chains = context;
    const struct checked_tree *tree = tree_of(chains, site.body);
    const struct inline_mapping *mapping = tree ? mapping_at(tree, site.offset) : NULL;
    *chain = (struct inline_chain){.call_offset = NO_ID, .missing_module = NO_ID};
    return tree && (!mapping || mapping->node == 0 || check_chain(chains, tree, mapping, site, chain));
}

void inline_chains_attach(struct inline_chains *chains, struct binaries *binaries, struct evidence *evidence)
{
    *chains = (struct inline_chains){.methods = {.binaries = binaries, .evidence = evidence}};
    if (has_inline_trees(&evidence->inline_trees))
        evidence->timeline->inliner = (struct inline_finder){find_chain, chains};
}
