/* The runtime's inline trees. From .NET 8, a process that starts with DOTNET_RichDebugInfo=1 sends one for
 * each body that it compiles. A tree knows methods only by id; other events give each id's module and token.
 */
#ifndef JITSTACK_DECODE_CLR_INLINES_H
#define JITSTACK_DECODE_CLR_INLINES_H

#include "event/event.h"

enum {
    CLR_METHOD_DETAILS = 72,
    CLR_PRIVATE_INLINE_TREE = 189,
    MOST_INLINE_NODES = 4096, /* the JIT stops at 1,000 */
};

struct method_details {
    uint64_t method_id;
    uint64_t module_id;
    uint32_t token;
};

/* A large tree comes in several. */
struct inline_chunk {
    uint64_t method_id;
    uint64_t code_version;
    uint64_t il_version;
    uint32_t index;
    bool is_last;
    struct bytes data;
};

/* Borrows the joined chunks. */
struct inline_tree {
    uint32_t node_count; /* node 0 is the compiled method */
    uint32_t mapping_count;
    const uint8_t *nodes;
    const uint8_t *mappings;
};

struct inline_node {
    uint64_t method_id;
    uint32_t call_offset; /* in its parent's IL */
    uint32_t first_child; /* 0 for none, like the next */
    uint32_t next_sibling;
};

struct inline_mapping {
    uint32_t native_offset;
    uint32_t node;
    int32_t il_offset; /* negative if it has none */
};

/* Both are false for any other event, and for a short one. */
bool decode_method_details(const struct event *event, struct method_details *details);
bool decode_inline_chunk(const struct event *event, struct inline_chunk *chunk);

/* False if the counts do not fit the bytes. What nodes and mappings refer to is not checked. */
bool decode_inline_tree(struct bytes joined, struct inline_tree *tree);
struct inline_node inline_tree_node(const struct inline_tree *tree, uint32_t index);
struct inline_mapping inline_tree_mapping(const struct inline_tree *tree, uint32_t index);

static inline bool is_method_details(const struct event_type *type)
{
    return type->provider == PROVIDER_CLR && type->id == CLR_METHOD_DETAILS;
}

static inline bool is_inline_chunk(const struct event_type *type)
{
    return type->provider == PROVIDER_CLR_PRIVATE && type->id == CLR_PRIVATE_INLINE_TREE;
}

#endif
