/* The order in which processes exited, and whether that was a shutdown. */
#ifndef JITSTACK_MODEL_EXIT_ORDER_H
#define JITSTACK_MODEL_EXIT_ORDER_H

#include "model/timeline.h"

struct process_end {
    int64_t time; /* INT64_MAX if it was alive at the end */
    uint32_t process;
};

struct exit_order {
    VECTOR(struct process_end) ends; /* in order */
    size_t exit_count;               /* the others were alive at the end */
    int64_t first_activity;          /* a recorder that starts with the machine can be silent until then */
    bool is_shutdown;                /* many processes that were there from the start exit close together */
    size_t first_of_shutdown;
    size_t slowest; /* of the shutdown's exits after its first, the one with the longest pause before it */
};

/* Fills a zeroed order with the processes that are taken and lived during the span. */
bool exit_order_find(struct exit_order *order, const struct timeline *timeline, const bool *is_taken,
                     size_t count, struct time_span span, int64_t ticks_per_second);

#endif
