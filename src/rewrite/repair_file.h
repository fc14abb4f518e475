/* Plans the repair of an open trace, and writes the result to a file. */
#ifndef JITSTACK_REWRITE_REPAIR_FILE_H
#define JITSTACK_REWRITE_REPAIR_FILE_H

#include "rewrite/repair.h"
#include "trace/trace.h"

/* Fills a zeroed plan, which the caller frees also after a failure. Without a path it writes nothing. */
bool repair_trace(struct trace *trace, struct repair_plan *plan, bool compresses, const char *path,
                  struct error *error);

#endif
