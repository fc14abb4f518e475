/* Puts the code that a task runs under the task's callers.
 *
 * Below that code, a real stack has whoever resumed it. So it is cut at the frame that wrote the event by
 * which the task began to run. That frame is known by its compiled code, since optimized code lacks the
 * frames that a name would find. If the stack disagrees with the events, its caller is said to be unknown. */
#ifndef JITSTACK_MODEL_LOGICAL_STACKS_H
#define JITSTACK_MODEL_LOGICAL_STACKS_H

#include "model/async_frames.h"

/* A task while it runs on a thread. */
struct task_run {
    uint32_t callers; /* a node */
    uint32_t method;  /* of its body, as in struct async_frame; 0 if it has none or it is not known */
    uint32_t code;    /* the code body of the frame that wrote its event */
    uint32_t nesting; /* how many frames of that code its stack had; 0 if that was cut */
    int64_t since;
    uint32_t task;     /* the one that runs, or else the one that was awaited */
    uint32_t awaiting; /* the task that the end of an await resumes, or 0 */
    bool is_end_of_await;
    bool is_leaving; /* it has completed or begun an await, so only plumbing is left to run */
};

/* It works on one stack at a time. Call logical_stacks_deinit also after a failure, or on a zeroed one. */
struct logical_stacks {
    struct stack_table *stacks;
    struct async_frames kinds;
    uint32_t unknown_callers; /* a node, like the next */
    uint32_t earlier_callers;
    VECTOR(uint32_t) frames; /* root first */
    bool is_cut;
};

bool logical_stacks_init(struct logical_stacks *logical, struct stack_table *stacks, struct error *error);
void logical_stacks_deinit(struct logical_stacks *logical);

bool logical_stacks_load(struct logical_stacks *logical, uint32_t node, bool is_cut);

/* For the stack of an event by which a task begins to run: sets the run's code and nesting. False if the
 * stack does not show them. */
bool logical_stacks_place_run(const struct logical_stacks *logical, struct task_run *run);
/* Whether the stack is surely not within that run. */
bool logical_stacks_is_outside(const struct logical_stacks *logical, const struct task_run *run);

/* The stack under its callers. `runs` are those of its thread, outermost first. Clears `is_cut` unless the
 * result still lacks its outer frames. */
bool logical_stacks_join(struct logical_stacks *logical, const struct task_run *runs, size_t count,
                         uint32_t *node);

/* For a stack that is still cut: all of it, under an unknown caller. */
bool logical_stacks_join_unknown(struct logical_stacks *logical, uint32_t *node);

/* Takes the joined stack of a task event, and drops the frames that only create or await the task. */
uint32_t logical_stacks_creator(const struct logical_stacks *logical, uint32_t node);
/* Tasks can start each other without end. */
uint32_t logical_stacks_bound(const struct logical_stacks *logical, uint32_t callers);

static inline struct async_frame async_frame_at(const struct logical_stacks *logical, uint32_t node)
{
    return logical->kinds.by_frame.items[logical->stacks->tree.nodes.items[node].frame];
}

#endif
