/* The recorder's own events: which process a recording is of, the names and times of its threads, and how it
 * ended. */
#ifndef JITSTACK_COLLECT_RUN_NOTES_H
#define JITSTACK_COLLECT_RUN_NOTES_H

#include "decode/recorded_run.h"
#include "event/event_queue.h"
#include "event/writer.h"

/* The recorder's events are numbered as those of one thread. */
extern const struct event_origin note_origin;

/* An event of the process, on no thread, and not before the start. */
struct event note_event(const struct event_type *type, const struct trace_header *header, int64_t time,
                        struct bytes payload);

/* All are false when out of memory, and the last also if the write fails. */
bool note_target(struct event_queue *queue, const struct trace_header *header,
                 const struct recorded_target *target);
bool note_thread_name(struct event_queue *queue, const struct trace_header *header, int64_t time,
                      const struct recorded_thread *thread);
bool note_thread_times(struct event_queue *queue, const struct trace_header *header, int64_t time,
                       const struct buffer *payload);
bool note_ending(struct writer *writer, const struct trace_header *header, int64_t time,
                 const struct recorded_ending *ending);

#endif
