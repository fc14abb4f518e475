/* Puts the kernel's records of a perf.data file in time order.
 *
 * perf empties the buffers of all processors in rounds. No record is older than the latest of the round
 * before the last, so only two rounds are held. */
#ifndef JITSTACK_PERF_SORTER_H
#define JITSTACK_PERF_SORTER_H

#include "event/event_queue.h"
#include "perf/header.h"

/* Zero it and set the first two members. */
struct perf_sorter {
    const struct perf_header *header;
    struct perf_stream stream;

    struct event_queue queue;
    int64_t latest;
    int64_t latest_of_last_round;
    int64_t sorted_until;
    bool has_ended;
};

struct sorted_record {
    struct perf_record record;
    const struct perf_counter *counter;
    int64_t time; /* also if the record states none */
};

void perf_sorter_deinit(struct perf_sorter *sorter);

/* The record holds until the next call. */
enum read_status perf_sorter_next(struct perf_sorter *sorter, struct sorted_record *sorted,
                                  struct error *error);

#endif
