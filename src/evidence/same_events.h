/* Refuses files in which one event would count twice: a trace and a copy of it, or two sessions that
 * recorded the same thing at once. In copies the times are equal. Two sessions each take their own time
 * for an event, so they are recognized by events of one kind and thread at nearly the same time. */
#ifndef JITSTACK_EVIDENCE_SAME_EVENTS_H
#define JITSTACK_EVIDENCE_SAME_EVENTS_H

#include "event/recording.h"

/* Call it after a whole pass. It reads the files again only if two of them have events of the same
 * provider in overlapping periods. */
bool check_no_event_twice(struct recording *recording, struct error *error);
/* Finds the first two files that hold one event with the same time, as copies do. The pair is NO_ID if there
 * are none. It needs no pass before it. */
bool find_copied_event(struct recording *recording, uint32_t pair[2], struct error *error);

/* Whether a report could count the event. */
bool event_is_counted(const struct event *event);

#endif
