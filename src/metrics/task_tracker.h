/* Follows tasks through a pass, so that each stack can be put under its logical callers, and measures awaits.
 */
#ifndef JITSTACK_METRICS_TASK_TRACKER_H
#define JITSTACK_METRICS_TASK_TRACKER_H

#include "metrics/doubtful_runs.h"
#include "metrics/live_tasks.h"
#include "metrics/row_maker.h"
#include "model/logical_stacks.h"
#include "stacks/stack_consumer.h"

/* Is told of each await of a selected thread that overlaps the selected time. */
struct await_sink {
    bool (*add)(void *context, const struct live_await *await, int64_t end, bool is_unfinished);
    void *context;
};

struct task_tracker {
    struct row_maker *selected;
    struct filter processes; /* a task can go on in any of their threads, and at any time */
    struct row_maker rows;
    struct logical_stacks logical;
    struct doubtful_runs doubtful;
    struct live_tasks live;
    VECTOR(struct task_thread) threads; /* by the stack table's ids */
    struct await_sink sink;
    uint64_t unended_awaits; /* whose task went on without a sign of their end */
};

/* Its consumer must come before those that make rows. Call task_tracker_deinit also after a failure, or on a
 * zeroed one. */
bool task_tracker_init(struct task_tracker *tracker, struct row_maker *selected, struct await_sink sink,
                       struct error *error);
void task_tracker_deinit(struct task_tracker *tracker);
struct stack_consumer task_tracker_consumer(struct task_tracker *tracker);

/* For a row_maker, with the tracker as its context. */
bool task_tracker_join(void *context, int64_t time, struct profile_row *row);

#endif
