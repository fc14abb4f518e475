/* Sums up what the runtime did in each process: collections, compilations, starvation and exceptions. */
#ifndef JITSTACK_METRICS_RUNTIME_SUMS_H
#define JITSTACK_METRICS_RUNTIME_SUMS_H

#include "metrics/gc_pauses.h"
#include "metrics/row_maker.h"
#include "stacks/stack_consumer.h"

struct runtime_collector {
    struct profile *profile;
    struct row_maker *rows;
    struct id_map by_process;
    VECTOR(struct runtime_progress) progress; /* beside each of the profile's summaries */
    VECTOR(struct compilation) compilations;  /* under way, oldest first */
    struct pause_finder pauses;
    uint64_t *losses; /* of each file, so far */
    bool has_failed;
};

/* Call runtime_collector_deinit also after a failure. */
bool runtime_collector_init(struct runtime_collector *collector, struct profile *profile,
                            struct row_maker *rows);
void runtime_collector_deinit(struct runtime_collector *collector);

/* When it finishes, the profile has a summary of each selected process that has such events, in the order of
 * the processes. */
struct stack_consumer runtime_consumer(struct runtime_collector *collector);

#endif
