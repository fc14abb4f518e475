/* The events of a Chromium file that show thread states, GC pauses and who woke whom. They are asynchronous
 * events, instants and flows, which add nothing to the totals of the stacks. */
#ifndef JITSTACK_EXPORT_CHROMIUM_STATES_H
#define JITSTACK_EXPORT_CHROMIUM_STATES_H

#include "export/chromium_events.h"

/* Does nothing unless the profile has state slices. */
bool chromium_write_states(struct chromium_events *events);

#endif
