/* Remembers the stacks of waits, for the waits whose own copy of the stack was dropped.
 *
 * Two callers can wait with the same stack and instruction pointers. So a wait borrows from one of about its
 * own length, and a caller with many short waits does not get the time of another's long ones. */
#ifndef JITSTACK_COLLECT_LENT_STACKS_H
#define JITSTACK_COLLECT_LENT_STACKS_H

#include "base/id_map.h"
#include "collect/live_stacks.h"
#include "collect/switch_log.h"

/* A zeroed one is empty. */
struct lent_stacks {
    struct id_map by_place; /* a stack's id, times 2, and 1 more if it is cut */
};

/* Leaves it empty. */
void lent_stacks_deinit(struct lent_stacks *lent);

/* The thread is part of the place, since a new thread can get the stack's memory of one that has ended. */
uint64_t wait_place(uint32_t tid, struct stack_pointers pointers);
/* The place of only those waits there that last about that long. */
uint64_t wait_place_by_length(uint64_t place, int64_t ns);

bool lent_stacks_put(struct lent_stacks *lent, uint64_t place, struct logged_state state);
/* Gives the state the last stack of that place, or none. */
bool lent_stacks_borrow(const struct lent_stacks *lent, uint64_t place, struct logged_state *state);

#endif
