/* What a recording is and how it fared, for reports. */
#ifndef JITSTACK_MODEL_OVERVIEW_H
#define JITSTACK_MODEL_OVERVIEW_H

#include "model/metric.h"
#include "model/processes.h"
#include "model/thread_states.h"

enum sampling {
    SAMPLING_NONE,
    SAMPLING_CPU_TIME,    /* only running threads */
    SAMPLING_THREAD_TIME, /* every managed thread, blocked or not */
};

struct file_overview {
    const char *name;
    const char *format;
    uint32_t version; /* 0 for a format that has none */
    uint32_t pointer_size;
    uint64_t size;
    uint64_t events;
    uint64_t events_lost;
    int64_t damage_offset; /* where it is first damaged or cut off, or -1 */
    bool is_complete;
};

struct overview {
    VECTOR(struct file_overview) files;
    VECTOR(const char *) warnings;
    VECTOR(const struct metric_info *) metrics; /* those that the trace has events for */
    char start_time[80];                        /* ISO 8601, UTC; or "unknown" */
    int64_t start_unix_ms;
    int64_t start_ticks;
    int64_t end_ticks;
    int64_t ticks_per_second;
    double seconds;
    uint64_t events;
    uint64_t events_lost;
    uint64_t buffers_lost;
    uint64_t idle_samples; /* of idle processors; in no profile */
    uint32_t processor_count;
    uint32_t os_build;
    enum sampling sampling;
    bool has_sparse_samples;
    enum state_source states;
    bool has_ready_time;
    bool has_ready_events;
    bool has_lock_events;
    bool has_allocations;
    bool is_etw;
    bool is_of_perf;
    bool is_damaged; /* cut off, never closed, or unreadable in part */
    bool has_cut_rundown;
    bool lacks_last_events; /* the recorder did not get them */
    bool is_header_only;    /* an EventPipe file that was begun, and never given an event */
    enum run_ending ending;
    uint32_t deaths;   /* that took events with them, of all processes */
    int32_t exit_code; /* -1 if it is not known */
    bool is_complete;  /* not damaged, and nothing was lost */
};

static inline bool overview_has_metric(const struct overview *overview, const struct metric_info *metric)
{
    for (size_t i = 0; i < overview->metrics.count; i++)
        if (overview->metrics.items[i] == metric)
            return true;
    return false;
}

#endif
