/* The first and the last event of a recording: which process it is of, and how it ended. */
#ifndef JITSTACK_COLLECT_RUN_NOTES_H
#define JITSTACK_COLLECT_RUN_NOTES_H

#include "decode/recorded_run.h"
#include "event/event_queue.h"
#include "event/writer.h"

/* Both are false when out of memory, and the second also if the write fails. The name is UTF-16. */
bool note_target(struct event_queue *queue, const struct trace_header *header, struct bytes name);
bool note_ending(struct writer *writer, const struct trace_header *header, int64_t time,
                 const struct recorded_ending *ending);

#endif
