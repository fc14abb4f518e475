/* Tells a copy that leaves events out which of the records that hold stacks it needs: those of the events
 * that it keeps with their stacks. A stack has the same owner here as in a stack pass. */
#ifndef JITSTACK_STACKS_KEPT_STACKS_H
#define JITSTACK_STACKS_KEPT_STACKS_H

#include "stacks/recent_events.h"

enum stack_record_use {
    NOT_A_STACK_RECORD,
    STACK_RECORD_NEEDED,
    STACK_RECORD_UNNEEDED,
};

struct kept_stacks {
    /* Set by the caller, who zeroes the rest. */
    const struct stack_source *source;
    /* A kernel event's stack can be of another process than the event, which the copy may have to hide. */
    bool (*keeps_process)(void *context, uint32_t pid, int64_t time);
    void *context;

    struct recent_events recent;
    struct id_map awaited_by_tid;     /* what the thread's kept events still lack */
    struct id_map referenced_keys[2]; /* user and kernel: 1 from a kept reference until the definition */
    bool failed;                      /* memory ran out */
};

void kept_stacks_deinit(struct kept_stacks *kept);

/* Call it for every event, in time order. */
enum stack_record_use kept_stacks_judge(struct kept_stacks *kept, const struct event *event);

/* Then call this for each event that is NOT_A_STACK_RECORD, also for one that the copy leaves out. */
void kept_stacks_add_event(struct kept_stacks *kept, const struct event *event, bool keeps_stack);

#endif
