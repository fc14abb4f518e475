/* Refuses files of two processes that had the same id on one boot, as in two containers. Their headers are
 * alike, so their events are compared. */
#ifndef JITSTACK_EVIDENCE_SAME_PROCESS_H
#define JITSTACK_EVIDENCE_SAME_PROCESS_H

#include "evidence/evidence.h"

bool check_same_process(const struct evidence *evidence, struct error *error);

#endif
