/* Estimates how fast the processor ran, from samples of its cycles. Between two samples a thread ran for at
 * most the time between them, so the highest rates are those of threads that ran throughout. */
#ifndef JITSTACK_PERF_CYCLE_RATE_H
#define JITSTACK_PERF_CYCLE_RATE_H

#include "base/id_map.h"
#include "base/vector.h"
#include "perf/record.h"

/* A zeroed one is empty. */
struct cycle_rate {
    struct id_map index_by_thread;
    VECTOR(uint64_t) last_times;
    VECTOR(double) rates;
    size_t samples;
};

void cycle_rate_deinit(struct cycle_rate *rate);
bool cycle_rate_add(struct cycle_rate *rate, const struct perf_record *sample);
bool cycle_rate_has_enough(const struct cycle_rate *rate);
/* Above 0. It is 3 if the samples tell nothing. */
double cycle_rate_per_ns(struct cycle_rate *rate);

#endif
