/* Headers cannot tell apart two processes that had one id on one boot, as in two containers. Their events
 * can. */
#ifndef JITSTACK_EVIDENCE_SAME_PROCESS_H
#define JITSTACK_EVIDENCE_SAME_PROCESS_H

#include "evidence/evidence.h"

bool check_same_process(const struct evidence *evidence, struct error *error);

#endif
