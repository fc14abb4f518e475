/* What an EventPipe file says about an event besides its view, and that a rewritten file must say too. */
#ifndef JITSTACK_EVENT_ORIGIN_H
#define JITSTACK_EVENT_ORIGIN_H

#include "event/provider.h"

struct event_origin {
    uint64_t capture_thread; /* the thread that recorded it */
    struct guid activity;
    struct guid related_activity;
    struct bytes labels; /* format 6: these three as stored, without their ids */
    struct bytes thread;
    struct bytes capture_thread_row;
    struct bytes thread_name; /* format 6: UTF-8; empty if it has none */
    int64_t sorted_until;     /* no later event in the file is older than this */
    uint64_t events_lost;     /* in the whole file, as far as it has been read */
};

#endif
