/* A folder as an input: its traces are read as one recording, and its other files may hold symbols. */
#ifndef JITSTACK_TRACE_FOLDER_INPUTS_H
#define JITSTACK_TRACE_FOLDER_INPUTS_H

#include "trace/trace.h"

bool folder_inputs_add(struct trace *trace, const char *folder, struct error *error);
/* Call it once all inputs are added. Leaves out copies, and says which traces are combined. */
bool folder_inputs_finish(struct trace *trace, struct error *error);

#endif
