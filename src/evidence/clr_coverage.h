/* Judges how much of a process's code the trace can know. A name that rests on the absence of an event is
 * given only for the time in which that event would have been recorded. */
#ifndef JITSTACK_EVIDENCE_CLR_COVERAGE_H
#define JITSTACK_EVIDENCE_CLR_COVERAGE_H

#include "evidence/clr_unloads.h"

/* Takes what jitstack's own events say of a file's JIT events. */
void clr_coverage_add_note(struct evidence *evidence, const struct event *event);
/* Appends the payload of the Coverage event, if the process's files need one when they are written as one. */
void clr_coverage_write_note(const struct evidence *evidence, uint32_t pid, struct buffer *payload);

/* From the start of the first file that can have events of the process to the last event of any. */
struct time_span time_of_related_files(const struct recording *recording, uint32_t pid);

/* Call it after clr_classify_unloads. */
bool clr_judge_coverage(const struct evidence *evidence, struct clr_records records, struct process *process);

#endif
