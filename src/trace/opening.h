/* Opens a trace and makes the first pass over it, which ends with a sealed timeline. Call trace_deinit also
 * after a failure. */
#ifndef JITSTACK_TRACE_OPENING_H
#define JITSTACK_TRACE_OPENING_H

#include "trace/symbol_setup.h"

struct open_options {
    const char *const *perf_maps;
    size_t perf_map_count;
    bool siblings; /* also open the files that PerfView writes beside an ETL */
    bool live;     /* of a nettrace on a pipe, read only the header */
    struct symbol_options symbols;
};

/* The trace is zeroed but for `force` and its progress callback. */
bool trace_open(struct trace *trace, const char *const *paths, size_t path_count,
                const struct open_options *options, struct error *error);
/* The same for a source, such as a recording that was just written. Takes it over, and seeks no symbols. */
bool trace_open_source(struct trace *trace, struct source *source, struct error *error);

/* A live stream has no timeline. This copies it to its end, and makes the first pass over the copy. */
bool trace_need_timeline(struct trace *trace, struct error *error);
/* Call it after a pass that may have been over a live stream. */
bool trace_end_pass(struct trace *trace);

#endif
