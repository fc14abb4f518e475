/* Sums up how reading went, in the trace's overview and its warnings. */
#ifndef JITSTACK_TRACE_DIAGNOSIS_H
#define JITSTACK_TRACE_DIAGNOSIS_H

#include "trace/trace.h"

bool diagnose(struct trace *trace);

#endif
