/* What the .NET runtime did in one process, within the filters. Each `has_` member tells whether the trace
 * has such events of the process at all: if not, the figures beside it are unknown, not 0. Times are in
 * ticks. */
#ifndef JITSTACK_MODEL_RUNTIME_SUMMARY_H
#define JITSTACK_MODEL_RUNTIME_SUMMARY_H

#include "base/base.h"

enum {
    GC_GENERATIONS = 3,
    MAX_LONGEST_PAUSES = 10,
};

struct gc_pause {
    int64_t start;
    uint64_t ns;
};

struct thrown_exception {
    int64_t time;
    uint64_t tid;
    uint32_t type; /* in the stack table's texts, or NO_ID, like the message; not escaped */
    uint32_t message;
    uint32_t node; /* in the stack table's tree; ROOT_NODE if it has no stack */
};

struct runtime_summary {
    uint32_t process;

    /* These concern all threads, so a filter of threads does not narrow them, nor the thread pool's. */
    bool has_gcs;
    bool has_pauses;
    uint64_t gc_count; /* also of those whose generation is not told */
    uint64_t gcs_by_generation[GC_GENERATIONS];
    uint64_t pause_count;
    uint64_t pause_ns;
    struct gc_pause longest_pauses[MAX_LONGEST_PAUSES]; /* longest first; those past pause_count are zero */

    bool has_jit_methods;
    bool has_jit_time;
    uint64_t jit_methods;
    uint64_t jit_ns; /* summed over threads */

    bool has_thread_pool;
    uint64_t starvation_adjustments;
    uint64_t blocking_adjustments; /* for workers that wait for a task */
    uint32_t fewest_workers;       /* that either kind of adjustment set; 0 if there is none, like the next */
    uint32_t most_workers;

    bool has_exceptions;
    uint64_t exception_count;
    struct thrown_exception last_exception; /* only if the count is not 0 */
};

#endif
