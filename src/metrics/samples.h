/* What the metrics that are made from samples share. */
#ifndef JITSTACK_METRICS_SAMPLES_H
#define JITSTACK_METRICS_SAMPLES_H

#include "metrics/metric.h"

bool has_busy_samples(const struct evidence *evidence);
/* Follows a count of samples. */
static inline const char *sparse_samples_note(const struct overview *overview)
{
    return overview->has_sparse_samples ? "; one taken at a tenth of the rate counts as ten" : "";
}

void describe_samples(struct buffer *out, const struct profile *profile, const struct overview *overview);

/* CPU time and thread time do not add up, so only the first is used where a recording has both. */
static inline bool is_sample_in_use(const struct evidence *evidence, const struct stacked_event *sample)
{
    return sample->sample == CPU_SAMPLE || evidence->cpu_samples == 0;
}

#endif
