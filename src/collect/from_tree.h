/* Records every .NET process under a command or a running process into one bundle. */
#ifndef JITSTACK_COLLECT_FROM_TREE_H
#define JITSTACK_COLLECT_FROM_TREE_H

#include "collect/from_runtime.h"

/* A NULL path names the file after the tree's root. */
bool collect_from_tree(struct collection *collection, const struct runtime_options *options,
                       const struct trigger_options *triggers, const char *path, struct error *error);

#endif
