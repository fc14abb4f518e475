/* Refuses files in which one event would count twice: a trace and a copy of it, or two sessions that recorded
 * the same thing at once. Copies have equal times. Sessions stamp an event one after the other, and so are
 * known by having one kind of event from one thread at nearly one time. */
#ifndef JITSTACK_EVIDENCE_SAME_EVENTS_H
#define JITSTACK_EVIDENCE_SAME_EVENTS_H

#include "event/recording.h"

/* Call it after a whole pass. Reads the files again only if two have one provider's events of one time. */
bool check_no_event_twice(struct recording *recording, struct error *error);

#endif
