/* What reports and exports need to know of a metric. Each is defined in a file of src/metrics. */
#ifndef JITSTACK_MODEL_METRIC_H
#define JITSTACK_MODEL_METRIC_H

#include "base/buffer.h"

struct overview;
struct profile;

enum unit {
    UNIT_COUNT,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
};

struct metric_info {
    const char *name; /* for --metric */
    enum unit unit;
    const char *absence;     /* what a trace without it lacks, and how to record that */
    const char *pprof_count; /* pprof's name for a row's count */
    const char *pprof_type;  /* and for its weight, as in Go's profiles; NULL if that is the count */
    bool is_sampled;         /* it comes from a sampler, which decides what it means */
    bool takes_selectors;    /* --event narrows it */
    bool hides_throw_helpers;
    bool counts_unfinished_waits;
    bool is_of_thread_states;
    bool is_of_awaits;
    /* Appends what the profile measures, for the verdict's "Shows:" line. */
    void (*describe)(struct buffer *out, const struct profile *profile, const struct overview *overview);
};

/* "count", "nanoseconds" or "bytes". */
static inline const char *metric_unit(const struct metric_info *metric)
{
    return metric->unit == UNIT_NANOSECONDS ? "nanoseconds" : metric->unit == UNIT_BYTES ? "bytes" : "count";
}

#endif
