/* The tasks that have not completed, and the awaits that have not ended.
 *
 * An await's own time is that in which no task that is nested in it is suspended too. So a chain of async
 * methods counts once, at its innermost await. */
#ifndef JITSTACK_METRICS_LIVE_TASKS_H
#define JITSTACK_METRICS_LIVE_TASKS_H

#include "base/id_map.h"
#include "base/vector.h"
#include "decode/task_events.h"
#include "model/time_span.h"

/* Tasks are known by id_pair(process, id), and awaits by their places in the table. */
struct live_task {
    uint64_t key;
    uint32_t callers; /* a node */
    uint32_t method;  /* of its body, as in struct async_frame; 0 if it has none */
    enum task_kind kind;
    bool is_announced;    /* by an event of its own, so that another will tell its end */
    uint32_t own_await;   /* or NO_ID, like the next */
    uint32_t outer_await; /* that it is nested in, if that still has the serial */
    uint64_t outer_serial;
    uint64_t inner;   /* the task that its delegate returned, or 0 */
    uint64_t outer;   /* the other way */
    uint64_t starter; /* the task of the async method that started it, once that has awaited; or 0 */
    uint32_t starter_route;
    int64_t suspended_since; /* the start of its first await that has ended */
    int64_t suspended_ticks; /* in those that have ended, within the span */
    struct time_span last_await;
};

struct live_await {
    uint64_t serial; /* 0 in a free place */
    uint64_t awaited;
    uint64_t awaiting;
    uint32_t next; /* of the same awaited task, or NO_ID, like the next */
    uint32_t previous;
    uint32_t site; /* a node, whose leaf is the async method */
    uint32_t thread;
    uint32_t route;
    uint32_t suspended_inside;
    bool is_selected;
    bool is_amid_losses;
    int64_t start;
    int64_t own_since;
    int64_t own_ticks; /* within the span */
};

/* Zero it and set the span. */
struct live_tasks {
    struct time_span span;
    VECTOR(struct live_task) tasks;
    VECTOR(uint32_t) free_tasks;
    struct id_map task_by_key;
    VECTOR(struct live_await) awaits;
    VECTOR(uint32_t) free_awaits;
    struct id_map await_by_awaited; /* the latest */
    uint64_t await_count;
};

void live_tasks_deinit(struct live_tasks *live);

/* Pointers hold until the next of their kind is added. NULL if there is none, or when out of memory. */
struct live_task *live_tasks_find(const struct live_tasks *live, uint64_t key);
struct live_task *live_tasks_add(struct live_tasks *live, uint64_t key);
/* Its own await must have ended. */
bool live_tasks_remove(struct live_tasks *live, struct live_task *task);

/* Gives its place, or NO_ID when out of memory. The awaiting task must have no other. */
uint32_t live_tasks_begin_await(struct live_tasks *live, struct live_await await);
void live_tasks_nest(struct live_tasks *live, struct live_task *task, uint32_t await);
/* Brings its own_ticks up to that time. */
void live_tasks_measure(struct live_tasks *live, uint32_t await, int64_t time);
/* For an await that the task is seen to end at that time, although it is not nested in it: if the task is
 * part of the same call, takes the time that it was suspended out of the await's own. */
void live_tasks_credit_ender(struct live_tasks *live, const struct live_task *task, uint32_t await,
                             int64_t time);
bool live_tasks_end_await(struct live_tasks *live, uint32_t await, int64_t time);

#endif
