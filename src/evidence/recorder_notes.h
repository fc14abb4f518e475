/* What `jitstack collect` noted of its target, and of how the recording ended. */
#ifndef JITSTACK_EVIDENCE_RECORDER_NOTES_H
#define JITSTACK_EVIDENCE_RECORDER_NOTES_H

#include "evidence/evidence.h"

/* Ignores events that are not the recorder's notes. */
bool recorder_notes_add_event(struct evidence *evidence, const struct event *event);
/* Sets the parent and the start of the process of that file. */
void recorder_notes_describe_origin(struct process *process, const struct evidence *evidence, size_t file);
void recorder_notes_describe_ending(struct process *process, const struct file_evidence *file);

#endif
