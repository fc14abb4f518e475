/* Every pause of a thread closes all its frames and opens them again, and a sampler can leave a pause after
 * each sample. A chart with a time axis therefore moves a sample up to its predecessor if the pause is
 * shorter than a slack, which keeps every total. This chooses the slack. */
#ifndef JITSTACK_EXPORT_CHART_SLACK_H
#define JITSTACK_EXPORT_CHART_SLACK_H

#include "export/flame_chart.h"

struct chart_measures {
    uint64_t nanoseconds_per_unit; /* of a sample's weight */
    const size_t *name_starts;     /* the difference of two is the size of a frame's name */
    size_t event_size;             /* without the name */
};

static inline uint64_t drawn_length(const struct chart_measures *measures,
                                    const struct profile_sample *sample)
{
    uint64_t scale = measures->nanoseconds_per_unit;
    return min_u64(sample->weight, INT64_MAX / scale) * scale;
}

/* Raises `*slack`, in nanoseconds, as far as is needed to keep the file in proportion to the trace. */
bool chart_slack_choose(struct subject subject, const struct chart_measures *measures, struct output *output,
                        uint64_t *slack);

#endif
