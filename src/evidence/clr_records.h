/* Stores the runtime's events about code and about its process. They are interpreted once all are read. */
#ifndef JITSTACK_EVIDENCE_CLR_RECORDS_H
#define JITSTACK_EVIDENCE_CLR_RECORDS_H

#include "evidence/evidence.h"

bool clr_records_add_event(struct evidence *evidence, const struct event *event);

#endif
