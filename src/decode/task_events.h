/* The events of System.Threading.Tasks.TplEventSource from which async call chains are made. */
#ifndef JITSTACK_DECODE_TASK_EVENTS_H
#define JITSTACK_DECODE_TASK_EVENTS_H

#include "event/event.h"

enum task_step {
    TASK_CREATED, /* an async method's task, at its first suspension */
    TASK_RUNS,
    TASK_LEAVES_THREAD,
    TASK_COMPLETED,
    AWAIT_BEGINS,
    AWAIT_ENDS,
    AWAIT_RETURNS, /* the code that its end resumed has left the thread */
};

enum task_kind {
    TASK_OF_OTHER_KIND,
    TASK_OF_ASYNC_METHOD,
    TASK_OF_TASKS, /* it waits for others, as that of Task.WhenAll does */
    TASK_OF_CONTINUATION,
    TASK_OF_DUE_CONTINUATION, /* it is told only by the code that completes the task before it */
};

struct task_event {
    enum task_step step;
    enum task_kind kind; /* of a created one */
    uint32_t task;       /* for an await, the awaited one; 0 if it is not told, like the next */
    uint32_t awaiting;
    struct bytes operation; /* what a created one is for, in UTF-16 */
};

bool is_of_tasks(const struct event_type *type);

/* False for any other event, a short one, a wait that blocks its thread, and the notifying of continuations.
 */
bool decode_task_event(const struct event *event, struct task_event *decoded);

#endif
