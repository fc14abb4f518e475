#include "model/stack_tree.h"

void stack_tree_deinit(struct stack_tree *tree)
{
    vector_free(&tree->nodes);
    id_map_deinit(&tree->by_parent_and_frame);
}

bool stack_tree_descend(struct stack_tree *tree, uint32_t *node, uint32_t frame)
{
    /* Most nodes come right after their parent, and those need no place in the table. */
    uint32_t child = *node + 1;
    bool has_next = child < tree->nodes.count;
    if (!has_next || tree->nodes.items[child].parent != *node || tree->nodes.items[child].frame != frame) {
        uint64_t key = id_pair(*node, frame);
        child = has_next ? id_map_get(&tree->by_parent_and_frame, key) : NO_ID;
        if (child == NO_ID) {
            child = (uint32_t)tree->nodes.count;
            if (!vector_push(&tree->nodes, (struct stack_node){*node, frame}) ||
                (has_next && !id_map_put(&tree->by_parent_and_frame, key, child)))
                return false;
        }
    }
    *node = child;
    return true;
}
