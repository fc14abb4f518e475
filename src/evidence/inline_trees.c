#include "evidence/inline_trees.h"

#include "base/cursor.h"

enum {
    MOST_CHUNKS = 64 /* of 40,000 bytes */
};

void inline_trees_deinit(struct inline_trees *trees)
{
    intern_deinit(&trees->method_keys);
    vector_free(&trees->methods);
    intern_deinit(&trees->chunk_keys);
    vector_free(&trees->chunks);
    intern_deinit(&trees->payloads);
}

static bool add_details(struct inline_trees *trees, uint32_t pid, struct method_details details)
{
    uint64_t key[] = {pid, details.method_id};
    uint32_t id = intern_add(&trees->method_keys, key, sizeof key);
    if (id >= trees->methods.count)
        return id != NO_ID && vector_push(&trees->methods, (struct kept_details){.details = details});
    struct kept_details *known = &trees->methods.items[id];
    known->is_contested |=
        known->details.token != details.token || known->details.module_id != details.module_id;
    return true;
}

/* Most trees have only their root. One of IL that a profiler supplied cannot be checked against the DLL. */
static bool is_of_use(const struct inline_chunk *chunk)
{
    struct cursor in = cursor_over(chunk->data);
    return chunk->il_version == 0 && (chunk->index > 0 || cursor_u32(&in) > 1);
}

static bool add_chunk(struct inline_trees *trees, const struct event *event, const struct inline_chunk *chunk)
{
    struct kept_chunk kept = {event->time, NO_ID, chunk->is_last};
    if (is_of_use(chunk) &&
        (kept.data = intern_add(&trees->payloads, chunk->data.data, chunk->data.size)) == NO_ID)
        return false;
    uint64_t key[] = {id_pair(event->pid, chunk->index), chunk->method_id, chunk->code_version};
    uint32_t id = intern_add(&trees->chunk_keys, key, sizeof key);
    if (id >= trees->chunks.count)
        return id != NO_ID && vector_push(&trees->chunks, kept);
    if (trees->chunks.items[id].data != kept.data)
        trees->chunks.items[id].data = NO_ID;
    return true;
}

bool inline_trees_add_event(struct inline_trees *trees, const struct event *event)
{
    struct method_details details;
    struct inline_chunk chunk;
    if (decode_method_details(event, &details))
        return add_details(trees, event->pid, details);
    return !decode_inline_chunk(event, &chunk) || add_chunk(trees, event, &chunk);
}

bool inline_trees_find(const struct inline_trees *trees, struct compiled_method method, struct buffer *joined,
                       struct inline_tree *tree, int64_t *time)
{
    joined->size = 0;
    for (uint32_t index = 0; index < MOST_CHUNKS; index++) {
        uint64_t key[] = {id_pair(method.pid, index), method.method_id, method.code_version};
        uint32_t id = intern_find(&trees->chunk_keys, key, sizeof key);
        if (id == NO_ID || trees->chunks.items[id].data == NO_ID)
            return false;
        const struct kept_chunk *chunk = &trees->chunks.items[id];
        struct bytes data = intern_bytes(&trees->payloads, chunk->data);
        buffer_append(joined, data.data, data.size);
        *time = chunk->time;
        if (chunk->is_last)
            return !joined->failed && decode_inline_tree(buffer_bytes(joined), tree) &&
                   inline_tree_node(tree, 0).method_id == method.method_id;
    }
    return false;
}

const struct method_details *inline_trees_method(const struct inline_trees *trees, uint32_t pid,
                                                 uint64_t method_id)
{
    uint64_t key[] = {pid, method_id};
    uint32_t id = intern_find(&trees->method_keys, key, sizeof key);
    return id == NO_ID || trees->methods.items[id].is_contested ? NULL : &trees->methods.items[id].details;
}
