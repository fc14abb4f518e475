/* How every output calls a process and a thread. */
#ifndef JITSTACK_EXPORT_LABELS_H
#define JITSTACK_EXPORT_LABELS_H

#include "base/escape.h"
#include "model/timeline.h"

/* "Process NAME (PID)" and "Thread (TID)". */
void write_process_label(struct buffer *out, enum escape_style style, const struct timeline *timeline,
                         uint32_t process);
void write_thread_label(struct buffer *out, uint64_t tid);

/* The same with the thread's name after it, if it has one. */
void write_named_thread_label(struct buffer *out, enum escape_style style, const struct timeline *timeline,
                              uint32_t process, uint64_t tid);

#endif
