/* Gathers what a timeline shows beside the samples: GCs, compilations, exceptions, rundowns and losses.
 *
 * Each kind has a limit. When it is reached, every other marker goes and half as many are taken from then on,
 * so those that stay are spread over the whole trace. */
#ifndef JITSTACK_METRICS_MARKERS_H
#define JITSTACK_METRICS_MARKERS_H

#include "evidence/evidence.h"
#include "model/profile.h"
#include "stacks/filter.h"
#include "stacks/stack_consumer.h"

struct marker_series {
    VECTOR(struct marker) kept;
    uint64_t offered;
    unsigned halvings;
};

struct marker_collector {
    struct profile *profile;
    const struct evidence *evidence;
    const struct filter *filter;
    struct text_converter converter;
    struct buffer text;
    struct marker_series series[MARKER_LOSS + 1];
    struct half_marker *collections;
    struct half_marker *compilations;
    uint64_t *placed_losses; /* for each file, how many of its lost events have a marker */
};

/* Call marker_collector_deinit also after a failure. */
bool marker_collector_init(struct marker_collector *collector, struct profile *profile,
                           const struct evidence *evidence, const struct filter *filter, struct error *error);
void marker_collector_deinit(struct marker_collector *collector);

/* When it finishes, the profile has its markers, in the order of their starts. */
struct stack_consumer marker_consumer(struct marker_collector *collector);

#endif
