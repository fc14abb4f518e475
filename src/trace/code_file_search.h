/* Finds the perf maps and jitdumps of a perf.data file's processes: in its archive, beside it, where a
 * process wrote its jitdump, and in /tmp. A file that is not shown to be of that run is left out, with a
 * warning. */
#ifndef JITSTACK_TRACE_CODE_FILE_SEARCH_H
#define JITSTACK_TRACE_CODE_FILE_SEARCH_H

#include "trace/trace.h"

/* For the processes whose files were not given. Call it between evidence_end_events and evidence_seal. */
bool find_code_files(struct trace *trace, struct error *error);

#endif
