/* Records that describe the machine or a process, as opposed to events that something counts. Every part of a
 * trace needs them, so several files of one recording can have the same ones. */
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
