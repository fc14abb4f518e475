/* Opens a bundle as an input: each of its parts becomes a file of the recording. */
#ifndef JITSTACK_TRACE_BUNDLE_PARTS_H
#define JITSTACK_TRACE_BUNDLE_PARTS_H

#include "trace/trace.h"

/* A part that cannot be read is left out with a warning, unless all are. */
bool add_bundle_parts(struct trace *trace, const struct source *bundle, struct error *error);

#endif
