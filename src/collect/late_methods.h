/* Finds the dynamic methods that were made between the end of the events and the rundown that follows it.
 *
 * Such a method is on no stack. It can have the address of one that is, and whose unload came too late to be
 * recorded. PerfView would then give those frames the new name, and jitstack none. */
#ifndef JITSTACK_COLLECT_LATE_METHODS_H
#define JITSTACK_COLLECT_LATE_METHODS_H

#include "base/id_map.h"
#include "decode/clr_events.h"

/* A zeroed one has seen none. */
struct late_methods {
    struct id_map seen; /* by start address: a hash of the last method there */
};

/* For each dynamic method that is told of before the final rundown. */
bool late_methods_see(struct late_methods *late, const struct clr_event *method);
/* For each one that is freed. */
void late_methods_forget(struct late_methods *late, const struct clr_event *method);
/* Whether that dynamic method has not been seen. */
bool late_methods_include(const struct late_methods *late, const struct clr_event *method);

#endif
