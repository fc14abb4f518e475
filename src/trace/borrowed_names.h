/* A nettrace can be read as one with a perf.data file only if both have the same clock and process ids.
 * Otherwise it is a lender: its methods name the samples, as a perf map would, and nothing else of it is
 * used. */
#ifndef JITSTACK_TRACE_BORROWED_NAMES_H
#define JITSTACK_TRACE_BORROWED_NAMES_H

#include "trace/trace.h"

/* Decides by the clocks, and can make lenders of files that were added before. */
bool add_to_recording_or_lenders(struct trace *trace, const struct source *source, reader_open_function *open,
                                 struct error *error);
/* After the events of the first pass: makes lenders of the nettraces whose process ids perf did not see. */
bool move_strangers_to_lenders(struct trace *trace, struct error *error);

/* Call it between evidence_end_events and evidence_seal. */
bool borrow_names(struct trace *trace, struct error *error);

#endif
