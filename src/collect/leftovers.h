/* Decides whether a recording goes on when the root of its tree has ended. A script may leave the program
 * running that it was meant to start, but a build leaves servers that idle for many minutes. */
#ifndef JITSTACK_COLLECT_LEFTOVERS_H
#define JITSTACK_COLLECT_LEFTOVERS_H

#include "collect/process_tree.h"

/* Whether it is a compiler server or a node of MSBuild, which wait for the next build. */
bool is_build_server(uint32_t pid);
/* `quiet_seconds` have passed since the root, and every runtime but such servers, was last seen running. Sets
 * `*has_runtime` if one is running now. */
bool leftovers_are_awaited(const struct process_tree *tree, double quiet_seconds, bool *has_runtime);

#endif
