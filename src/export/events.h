/* Writes a trace's events, one a line, as they are read. */
#ifndef JITSTACK_EXPORT_EVENTS_H
#define JITSTACK_EXPORT_EVENTS_H

#include "trace/event_listing.h"

/* Sets `*count` to the number of events written, also after a failure. */
bool write_events(struct trace *trace, struct listing_options options, bool as_json, const char *path,
                  uint64_t *count, struct error *error);

#endif
