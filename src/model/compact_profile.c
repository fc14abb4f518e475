#include "model/compact_profile.h"

static uint32_t copy_frame(struct stack_table *copy, const struct stack_table *original, uint32_t id,
                           struct id_map *new_frames)
{
    uint32_t new_id = id_map_get(new_frames, id);
    if (new_id != NO_ID)
        return new_id;
    new_id = (uint32_t)copy->frames.count;
    struct frame frame = original->frames.items[id];
    frame.name = intern_borrow(&copy->names, intern_bytes(&original->names, frame.name));
    bool ok = frame.name != NO_ID && vector_push(&copy->frames, frame) && id_map_put(new_frames, id, new_id);
    return ok ? new_id : NO_ID;
}

static void set_text(struct intern *texts, uint32_t id, const struct intern *from)
{
    if (id < texts->entries.count)
        texts->entries.items[id] = from ? intern_bytes(from, id) : (struct bytes){(const uint8_t *)"", 0};
}

/* Texts keep their ids, and those of the frames that are gone become empty. */
static bool copy_texts(struct compact_profile *copy, const struct stack_table *original)
{
    struct intern *texts = &copy->stacks.texts;
    bool ok = true;
    for (uint32_t id = 0; ok && id < original->texts.entries.count; id++)
        ok = vector_push(&texts->entries, intern_bytes(&original->texts, id));
    for (size_t i = 0; ok && i < original->frames.count; i++) {
        set_text(texts, original->frames.items[i].method, NULL);
        set_text(texts, original->frames.items[i].file, NULL);
    }
    for (size_t i = 0; ok && i < copy->stacks.frames.count; i++) {
        set_text(texts, copy->stacks.frames.items[i].method, &original->texts);
        set_text(texts, copy->stacks.frames.items[i].module, &original->texts);
        set_text(texts, copy->stacks.frames.items[i].file, &original->texts);
    }
    for (size_t i = 0; ok && i < copy->profile.markers.count; i++)
        set_text(texts, copy->profile.markers.items[i].text, &original->texts);
    return ok;
}

bool compact_profile_init(struct compact_profile *copy, const struct profile *original)
{
    const struct stack_table *stacks = original->stacks;
    *copy = (struct compact_profile){*stacks, *original};
    memset(&copy->stacks.frames, 0, sizeof copy->stacks.frames);
    copy->stacks.names = copy->stacks.texts = (struct intern){0};
    copy->stacks.tree = (struct stack_tree){0};
    copy->profile.stacks = &copy->stacks;
    copy->profile.rows.items = allocate_zeroed(original->rows.count, sizeof *original->rows.items);
    bool *is_used = allocate_zeroed(stacks->tree.nodes.count, sizeof *is_used);
    uint32_t *new_nodes = allocate_zeroed(stacks->tree.nodes.count, sizeof *new_nodes);
    struct id_map new_frames = {0};
    bool ok = copy->profile.rows.items && is_used && new_nodes;
    for (size_t i = 0; ok && i < original->rows.count; i++)
        for (uint32_t node = original->rows.items[i].node; node != ROOT_NODE && !is_used[node];
             node = node_parent(stacks, node))
            is_used[node] = true;
    for (size_t i = 0; ok && i < stacks->tree.nodes.count; i++) {
        if (!is_used[i])
            continue;
        struct stack_node node = stacks->tree.nodes.items[i];
        uint32_t frame = copy_frame(&copy->stacks, stacks, node.frame, &new_frames);
        new_nodes[i] = node.parent == ROOT_NODE ? ROOT_NODE : new_nodes[node.parent];
        ok = frame != NO_ID && stack_tree_descend(&copy->stacks.tree, &new_nodes[i], frame);
    }
    for (size_t i = 0; ok && i < original->rows.count; i++) {
        struct profile_row row = original->rows.items[i];
        row.node = row.node == ROOT_NODE ? ROOT_NODE : new_nodes[row.node];
        copy->profile.rows.items[i] = row;
    }
    id_map_deinit(&new_frames);
    free(new_nodes);
    free(is_used);
    return ok && copy_texts(copy, stacks);
}

void compact_profile_deinit(struct compact_profile *copy)
{
    free(copy->profile.rows.items);
    vector_free(&copy->stacks.frames);
    intern_deinit(&copy->stacks.names);
    vector_free(&copy->stacks.texts.entries);
    stack_tree_deinit(&copy->stacks.tree);
}
