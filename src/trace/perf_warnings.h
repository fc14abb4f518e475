/* Tells what a perf.data file lacks because of how it was recorded. */
#ifndef JITSTACK_TRACE_PERF_WARNINGS_H
#define JITSTACK_TRACE_PERF_WARNINGS_H

#include "trace/trace.h"

bool warn_of_perf_files(struct trace *trace, struct error *error);

#endif
