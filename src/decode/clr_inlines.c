#include "decode/clr_inlines.h"

#include "base/cursor.h"

enum {
    NODE_SIZE = 20,
    MAPPING_SIZE = 13,
};

bool decode_method_details(const struct event *event, struct method_details *details)
{
    if (!is_method_details(event->type))
        return false;
    struct cursor in = cursor_over(event->payload);
    details->method_id = cursor_u64(&in);
    cursor_skip(&in, 8); /* its type */
    details->token = cursor_u32(&in);
    cursor_skip(&in, 4); /* the count of type arguments */
    details->module_id = cursor_u64(&in);
    return cursor_ok(&in);
}

bool decode_inline_chunk(const struct event *event, struct inline_chunk *chunk)
{
    if (!is_inline_chunk(event->type))
        return false;
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 2); /* runtime instance */
    chunk->method_id = cursor_u64(&in);
    chunk->code_version = cursor_u64(&in);
    chunk->il_version = cursor_u64(&in);
    uint32_t place = cursor_u32(&in);
    chunk->index = place & INT32_MAX;
    chunk->is_last = place >> 31;
    chunk->data = cursor_bytes(&in, cursor_u32(&in));
    return cursor_ok(&in);
}

bool decode_inline_tree(struct bytes joined, struct inline_tree *tree)
{
    struct cursor in = cursor_over(joined);
    tree->node_count = cursor_u32(&in);
    tree->mapping_count = cursor_u32(&in);
    tree->nodes = cursor_bytes(&in, (uint64_t)tree->node_count * NODE_SIZE).data;
    tree->mappings = cursor_bytes(&in, (uint64_t)tree->mapping_count * MAPPING_SIZE).data;
    /* The runtime may change the format, and has no version for it. Bytes that are left would show that. */
    return cursor_ok(&in) && cursor_left(&in) == 0 && tree->node_count > 0 &&
           tree->node_count <= MOST_INLINE_NODES;
}

struct inline_node inline_tree_node(const struct inline_tree *tree, uint32_t index)
{
    const uint8_t *at = tree->nodes + (size_t)index * NODE_SIZE;
    return (struct inline_node){load_u64(at), load_u32(at + 8), load_u32(at + 12), load_u32(at + 16)};
}

struct inline_mapping inline_tree_mapping(const struct inline_tree *tree, uint32_t index)
{
    const uint8_t *at = tree->mappings + (size_t)index * MAPPING_SIZE;
    return (struct inline_mapping){
        .il_offset = (int32_t)load_u32(at), .node = load_u32(at + 4), .native_offset = load_u32(at + 8)};
}
