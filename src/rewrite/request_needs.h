/* Finds the events that a trim must keep for its samples to stay in their requests: the starts and stops of
 * the requests that reach into its time, and the activity that each thread has when that begins. */
#ifndef JITSTACK_REWRITE_REQUEST_NEEDS_H
#define JITSTACK_REWRITE_REQUEST_NEEDS_H

#include "rewrite/needed_events.h"

/* Adds them to `needed`, in a pass of its own. */
bool request_needs_find(struct needed_events *needed, struct recording *recording,
                        const struct need_filter *filter, struct error *error);

#endif
