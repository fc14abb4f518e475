/* The events of ASP.NET Core's requests, and those that tell which of them a thread works for. */
#ifndef JITSTACK_DECODE_REQUEST_EVENTS_H
#define JITSTACK_DECODE_REQUEST_EVENTS_H

#include "event/event.h"

enum request_step {
    REQUEST_STARTS,
    REQUEST_STOPS,
    ACTIVITY_IS_SET, /* the event itself still has the thread's earlier activity */
    WORK_IS_CREATED,
    WORK_RUNS,
    WORK_LEAVES_THREAD,
    WORK_COMPLETES,
};

struct request_event {
    enum request_step step;
    struct bytes method; /* UTF-16, like the next */
    struct bytes path;
    struct guid activity; /* that is set; zero for none */
    uint32_t task;
    bool is_of_server; /* the created task is that of the server's method which calls the application */
};

/* False for any other event, and for a short one. */
bool decode_request_event(const struct event *event, struct request_event *decoded);

#endif
