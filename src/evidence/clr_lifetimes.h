/* Turns the runtime's records into claims on code. */
#ifndef JITSTACK_EVIDENCE_CLR_LIFETIMES_H
#define JITSTACK_EVIDENCE_CLR_LIFETIMES_H

#include "evidence/evidence.h"

/* Leaves the records sorted by process and time. */
bool clr_lifetimes_seal(struct evidence *evidence);

#endif
