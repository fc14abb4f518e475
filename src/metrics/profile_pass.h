/* Fills the profiles of one or more metrics from one pass over the stacks. */
#ifndef JITSTACK_METRICS_PROFILE_PASS_H
#define JITSTACK_METRICS_PROFILE_PASS_H

#include "metrics/metric.h"

/* Each profile is zeroed but for its `stacks`, which all share, and its `metric`, which all have another of.
 * The first can also have keeps_order, is_async, a request_choice, lists_kinds and sums_up_runtime. Their
 * frames get no names here. `selectors` narrows the metrics that take them. */
bool fill_profiles(struct profile *profiles, size_t count, struct stack_source *source,
                   const struct filter *filter, struct selector_list *selectors, struct error *error);

#endif
