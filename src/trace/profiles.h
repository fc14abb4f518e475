/* Fills profiles from a trace's stacks. */
#ifndef JITSTACK_TRACE_PROFILES_H
#define JITSTACK_TRACE_PROFILES_H

#include "metrics/profile_pass.h"
#include "trace/trace.h"

/* As fill_profiles, for profiles and a table that are still empty. Makes the pass again if naming needs a
 * step first. */
bool trace_fill_profiles(struct trace *trace, struct profile *profiles, size_t count,
                         const struct filter *filter, struct selector_list *selectors, struct error *error);

#endif
