/* Sums up the awaits that a task tracker measures. */
#ifndef JITSTACK_METRICS_AWAITS_H
#define JITSTACK_METRICS_AWAITS_H

#include "metrics/task_tracker.h"

/* Zero it and set the first three members. */
struct await_collector {
    const struct trace_clock *clock;
    struct profile *by_site; /* gets `awaits` */
    struct profile *by_row;  /* of the metric `awaits`, or NULL */
    struct id_map site_by_node;
};

struct await_sink await_collector_sink(struct await_collector *collector);
void await_collector_deinit(struct await_collector *collector);

#endif
