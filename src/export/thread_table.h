/* `jitstack threads`: each thread's running, ready and blocked time, what it is doing, and whom it waits for.
 */
#ifndef JITSTACK_EXPORT_THREAD_TABLE_H
#define JITSTACK_EXPORT_THREAD_TABLE_H

#include "base/error.h"
#include "export/readable.h"
#include "export/subject.h"

/* The profile must have its thread times. */
bool write_thread_table(struct buffer *out, struct subject subject, struct text_style style, bool as_json,
                        struct error *error);

#endif
