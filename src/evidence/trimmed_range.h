/* The event in which a trimmed trace says for which time it has every context switch and await. Beyond that
 * time, a thread would seem to wait for ever after the last switch that was kept, and an await to have none
 * nested in it. */
#ifndef JITSTACK_EVIDENCE_TRIMMED_RANGE_H
#define JITSTACK_EVIDENCE_TRIMMED_RANGE_H

#include "evidence/evidence.h"

void trimmed_range_add_note(struct evidence *evidence, const struct event *event);

/* From the earliest to the latest time for which a file has them. ALL_TIME if none was trimmed. */
struct time_span trimmed_range_of(const struct evidence *evidence);

/* For a copy of the recording that is cut to `kept`. Leaves the payload empty if that needs no new note. */
void trimmed_range_write_note(const struct evidence *evidence, struct time_span kept, struct buffer *payload);

#endif
