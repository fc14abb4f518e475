/* Puts inlined frames into a stack table's stacks. */
#ifndef JITSTACK_MODEL_INLINED_FRAMES_H
#define JITSTACK_MODEL_INLINED_FRAMES_H

#include "model/stack_table.h"

/* Descends from `*node`, which is a physical frame at that address, through the methods that are inlined
 * there. `callee` is the stack's next frame, or NO_ID. */
bool descend_inlined_frames(struct stack_table *table, uint32_t *node, uint64_t address, uint32_t callee);

static inline bool expands_inlined_frames(const struct stack_table *table)
{
    return table->timeline->inliner.find && !table->is_only_physical;
}

#endif
