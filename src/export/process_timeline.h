/* `jitstack timeline`: processes by start and exit, what a shutdown waited for, and the runtime's pauses. */
#ifndef JITSTACK_EXPORT_PROCESS_TIMELINE_H
#define JITSTACK_EXPORT_PROCESS_TIMELINE_H

#include "export/info.h"
#include "export/state_text.h"

/* The profile must have its thread times and runtime summaries. */
bool write_process_timeline(struct buffer *out, struct subject subject, struct process_choice choice,
                            struct text_style style, bool as_json);

/* The lines that open it, if the trace is of a shutdown. */
void write_shutdown_summary(struct state_writer *writer, struct process_choice choice);

/* What it goes on to say of a shutdown's last and slowest processes. */
void write_shutdown_stories(struct state_writer *writer, struct process_choice choice);

#endif
