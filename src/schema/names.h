/* What providers and events are called. Nothing is allocated; text from a trace comes back unchecked. */
#ifndef JITSTACK_SCHEMA_NAMES_H
#define JITSTACK_SCHEMA_NAMES_H

#include "event/event.h"

/* TraceEvent's name for all the kernel's providers. */
#define KERNEL_PROVIDER_NAME "Windows Kernel"

/* Empty if neither the event nor a built-in table tells it. */
struct bytes provider_name_of(const struct event_type *type);

/* The GUID of a well-known provider outside `enum provider`, or else the one derived from the name. */
struct guid provider_guid_of(struct bytes name);

/* The name of the provider if the event starts an EventSource's manifest; otherwise empty. */
struct bytes provider_name_in_manifest(const struct event *event);

/* What a self-describing event calls itself; otherwise empty. */
struct bytes own_event_name(const struct event_type *type);

/* The two parts joined are the name, such as "Request" and "/Start", or "" and "EventID(7)". */
struct event_name {
    struct bytes stem;
    char ending[40];
};

struct event_name event_name_of(const struct event_type *type);

/* PerfView's name for an event that calls itself something else; otherwise NULL. */
const char *event_alias_of(const struct event_type *type);

#endif
