/* The version of one of the runtime's events, for files that do not state it. */
#ifndef JITSTACK_NETTRACE_RUNTIME_VERSIONS_H
#define JITSTACK_NETTRACE_RUNTIME_VERSIONS_H

#include "event/event.h"

/* The latest version whose fields the payload has room for; 0 for the events of other providers. */
uint32_t runtime_version_of(const struct event *event);

#endif
