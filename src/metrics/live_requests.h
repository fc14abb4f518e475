/* The requests that have started and not stopped. Each is entered in a request table when it ends. */
#ifndef JITSTACK_METRICS_LIVE_REQUESTS_H
#define JITSTACK_METRICS_LIVE_REQUESTS_H

#include "base/text.h"
#include "decode/request_events.h"
#include "model/request_table.h"
#include "model/time_span.h"
#include "stacks/stack_source.h"

/* A request is known by its serial, which no later one gets. */
enum {
    NO_REQUEST = 0
};

struct live_request {
    uint32_t serial;
    uint32_t route; /* NO_ROUTE if it is not selected */
    uint32_t pid;
    bool is_tied;      /* the trace tells which threads work for it */
    uint64_t activity; /* its key, or 0 */
    int64_t start;
    char *text;
};

struct live_requests {
    struct request_table *table;
    const struct request_choice *choice;
    const struct stack_source *source;
    struct time_span span; /* only those that overlap it are selected */
    VECTOR(struct live_request) requests;
    struct id_map place_by_serial;
    struct id_map serial_by_activity;
    uint32_t last_serial;
    struct text_converter converter;
    struct buffer text;
    struct buffer route;
};

/* Set the first four members before. Call live_requests_deinit also after a failure, or on a zeroed one. */
bool live_requests_init(struct live_requests *live, struct error *error);
void live_requests_deinit(struct live_requests *live);

/* Gives its serial, or NO_REQUEST when out of memory. */
uint32_t live_requests_start(struct live_requests *live, const struct event *event,
                             const struct request_event *start, bool is_tied);
/* Passes over a serial that is not alive. */
bool live_requests_stop(struct live_requests *live, uint32_t serial, int64_t time);
/* Enters those that are left as unfinished. */
bool live_requests_finish(struct live_requests *live);

/* NULL if it is not alive. */
const struct live_request *live_requests_find(const struct live_requests *live, uint32_t serial);
/* The request with that key of an activity, or NO_REQUEST. */
uint32_t live_requests_with_activity(const struct live_requests *live, uint64_t key);
/* The innermost request that is the activity, or has it nested in it. */
uint32_t live_requests_around(const struct live_requests *live, const struct guid *activity, uint32_t pid);

#endif
