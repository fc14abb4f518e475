/* `jitstack report --tree`. */
#ifndef JITSTACK_EXPORT_TREE_H
#define JITSTACK_EXPORT_TREE_H

#include "export/json.h"
#include "export/readable.h"
#include "model/costs.h"

/* `limit` is call_tree_build's. */
bool write_tree(struct buffer *out, const struct costs *costs, size_t limit, struct text_style style);

/* The members "tree_is_pruned" and "tree". */
bool write_tree_json(struct json *json, const struct costs *costs, size_t limit);

#endif
