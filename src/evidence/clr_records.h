/* Keeps the runtime's events about code and about its process, as records for the other files to judge. */
#ifndef JITSTACK_EVIDENCE_CLR_RECORDS_H
#define JITSTACK_EVIDENCE_CLR_RECORDS_H

#include "evidence/evidence.h"

bool clr_records_add_event(struct evidence *evidence, const struct event *event);

#endif
