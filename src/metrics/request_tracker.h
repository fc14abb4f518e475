/* Follows a web server's requests through a pass, and tells which one each thread works for.
 *
 * Best is a file that logs each change of a thread's activity. Otherwise each new task inherits the request
 * of the code that creates it, and a thread works for the task that it runs. */
#ifndef JITSTACK_METRICS_REQUEST_TRACKER_H
#define JITSTACK_METRICS_REQUEST_TRACKER_H

#include "metrics/doubtful_activities.h"
#include "metrics/live_requests.h"
#include "metrics/row_maker.h"
#include "stacks/stack_consumer.h"

struct request_tracker {
    struct filter processes; /* a request can go on in any of their threads */
    struct row_maker rows;
    struct live_requests live;
    struct doubtful_activities doubtful;
    struct id_map request_by_task;
    VECTOR(struct request_thread) threads; /* by the stack table's ids */
};

/* Gives the profile its table of requests, and has `selected` put routes in its rows. The tracker's consumer
 * must come before those that make rows. Call request_tracker_deinit also after a failure, or on a zeroed
 * one.
 */
bool request_tracker_init(struct request_tracker *tracker, struct profile *profile,
                          struct row_maker *selected, struct error *error);
void request_tracker_deinit(struct request_tracker *tracker);
struct stack_consumer request_tracker_consumer(struct request_tracker *tracker);

#endif
