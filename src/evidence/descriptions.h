/* Recognizes the records that describe the machine or a process. Each part of a split trace needs them, so
 * the same record in two files is not a sign of a copy. */
#ifndef JITSTACK_EVIDENCE_DESCRIPTIONS_H
#define JITSTACK_EVIDENCE_DESCRIPTIONS_H

#include "event/event.h"

enum description {
    DESCRIBES_NOTHING,
    DESCRIBES_MACHINE,
    DESCRIBES_PROCESS,
};

enum description description_of(const struct event *event);

#endif
