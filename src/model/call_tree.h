/* A profile's costs from the outermost callers down, cut to the rows that are worth reading. */
#ifndef JITSTACK_MODEL_CALL_TREE_H
#define JITSTACK_MODEL_CALL_TREE_H

#include "model/costs.h"

struct tree_row {
    struct method_cost method; /* with the costs of this place in the tree */
    uint32_t depth;            /* how many of the rows above it are its callers */
    uint32_t skipped;          /* frames between it and the row of its caller */
    bool is_recursive;         /* repeats of it, or of a cycle that it ends, are joined into it */
    bool is_only_callee;       /* among the rows */
};

struct call_tree {
    VECTOR(struct tree_row) rows; /* each is followed by its callees, most expensive first */
    bool is_pruned;
};

/* With a limit other than SIZE_MAX, branches under 0.5% are left out, and so are the inner frames of a chain
 * that only pass the cost on: always the framework's, and the user's if rows are short. Then the cheapest
 * rows go. Free the rows also after a failure. */
bool call_tree_build(struct call_tree *tree, const struct costs *costs, size_t limit);

#endif
