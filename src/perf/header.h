/* What a perf.data file says of itself. The file form has that before and after its records, and the pipe
 * form in its first records. */
#ifndef JITSTACK_PERF_HEADER_H
#define JITSTACK_PERF_HEADER_H

#include "base/intern.h"
#include "perf/record.h"
#include "perf/stream.h"

enum counter_role {
    COUNTER_OTHER,
    COUNTER_CPU_CLOCK,  /* its periods are nanoseconds of CPU time */
    COUNTER_CPU_CYCLES, /* it stands for CPU time, for want of a clock */
    COUNTER_SWITCHES,   /* its samples are of threads that are about to leave their processor */
};

/* One of the events that perf was asked for with -e. */
struct perf_counter {
    struct perf_layout layout;
    uint32_t type;
    uint64_t config;
    uint64_t period; /* for samples that state none */
    enum counter_role role;
    bool takes_samples;
    bool copies_stacks; /* in place of following frame pointers in user code */
    char name[80];      /* ASCII */
};

struct perf_header {
    VECTOR(struct perf_counter) counters; /* at least one */
    struct id_map counter_by_id;
    uint64_t data_offset;
    uint64_t data_end;
    bool is_pipe;
    enum ending ending; /* ENDING_NOT_CLOSED if perf never finished it, or ENDING_CUT after its records */
    bool has_switches;
    bool has_times;
    uint32_t processor_count; /* 0 if unknown */
    char machine[16];         /* as uname gives it; empty if unknown */
    struct intern build_id_paths;
    VECTOR(struct bytes) build_ids; /* by the ids of the paths */
    struct arena storage;
    struct trace_clock clock; /* of CLOCK_KIND_COUNTER only if it is CLOCK_MONOTONIC */
    double cycles_per_ns;     /* estimated, if a counter is of COUNTER_CPU_CYCLES; otherwise 0 */
};

/* True also for the kinds that perf_header_read refuses. */
bool perf_recognizes(struct bytes first_bytes);

/* Also reads the first records. Call perf_header_deinit even after a failure. */
bool perf_header_read(struct perf_header *header, const struct source *source, struct error *error);
void perf_header_deinit(struct perf_header *header);

/* Parses a record of the kernel's. Gives the counter that wrote it, or NULL if it is damaged. */
const struct perf_counter *perf_header_parse(const struct perf_header *header, struct bytes bytes,
                                             struct perf_record *record);

/* No bytes if it has none. */
struct bytes perf_header_build_id(const struct perf_header *header, const struct perf_mapping *mapping);

#endif
