/* A metric is a consumer of the stream of stacks that fills a profile. Each is one file and one row below. */
#ifndef JITSTACK_METRICS_METRIC_H
#define JITSTACK_METRICS_METRIC_H

#include "metrics/row_maker.h"
#include "model/overview.h"
#include "schema/selector.h"
#include "stacks/stack_consumer.h"

/* A metric's place here is its jst_metric, so add at the end. */
#define METRICS(ROW) \
    ROW(samples_metric) \
    ROW(time_metric) \
    ROW(events_metric) \
    ROW(allocations_metric) \
    ROW(exceptions_metric) \
    ROW(contention_metric) \
    ROW(cpu_metric) \
    ROW(ready_metric) \
    ROW(blocked_metric) \
    ROW(wall_metric) \
    ROW(awaits_metric)

/* One metric in one pass. It is the `self` of the metric's functions. */
struct metric_run {
    struct profile *profile;
    struct row_maker *rows;
    struct evidence *evidence;
    struct selector_list *selectors;
    void *state; /* the metric's own, zeroed at first */
};

struct metric {
    struct metric_info info; /* first, so that a profile leads back to its metric */
    /* Whether the trace has events for it, whatever the filter. */
    bool (*is_in)(const struct evidence *evidence);
    struct stack_consumer consumer; /* without `self` and `faults` */
    /* In place of `consumer`, for one that depends on the trace. */
    bool (*start)(struct metric_run *run, struct stack_consumer *consumer, struct error *error);
    size_t state_size;
    void (*deinit)(void *state); /* can be NULL */
};

#define DECLARE_METRIC(name) extern const struct metric name;
METRICS(DECLARE_METRIC)
#undef DECLARE_METRIC

/* NULL after the last. */
const struct metric *metric_at(size_t index);

/* Like row_maker_make, and counts what the filter leaves out. Such a row has a count of 0. */
static inline bool metric_make_row(struct metric_run *run, const struct stacked_event *event,
                                   struct profile_row *row)
{
    if (!row_maker_make(run->rows, event, row))
        return false;
    run->profile->filtered_out += row->count == 0;
    return true;
}

/* A `take` that adds the event with the tag's amount, which is 1 unless `see` changes it. */
bool metric_add_tagged(void *self, struct event_tag tag, const struct stacked_event *event);

#endif
