/* Tells the methods that a recording's stacks need from those that can be left out. */
#ifndef JITSTACK_REWRITE_PRUNE_H
#define JITSTACK_REWRITE_PRUNE_H

#include "rewrite/usage.h"

/* Besides the methods on stacks, some are needed because they bound those. */
bool prune_find_needed(const struct usage *usage, struct id_map *needed);
/* Whether the event is a record of a method that is not needed. */
bool prune_drops(const struct evidence *evidence, const struct id_map *needed, const struct event *event);

#endif
