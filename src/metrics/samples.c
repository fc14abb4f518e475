/* One for each sample. */
#include "metrics/samples.h"

#include "base/escape.h"

bool has_busy_samples(const struct evidence *evidence)
{
    return evidence->cpu_samples + evidence->thread_samples > evidence->idle_samples;
}

void describe_samples(struct buffer *out, const struct profile *profile, const struct overview *overview)
{
    if (overview->sampling == SAMPLING_CPU_TIME)
        buffer_format(out, "CPU time, in %s sample%s of running threads%s", grouped(profile->count).text,
                      plural(profile->count), sparse_samples_note(overview));
    else if (overview->sampling == SAMPLING_THREAD_TIME)
        buffer_format(out, "thread time, in %s sample%s of running and blocked threads alike",
                      grouped(profile->count).text, plural(profile->count));
    else
        buffer_text(out, "no samples");
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *sample)
{
    (void)tag;
    struct metric_run *run = self;
    struct profile_row row;
    if (!is_sample_in_use(run->evidence, sample))
        return true;
    if (!metric_make_row(run, sample, &row))
        return false;
    row.weight = row.count *= 1U + sample->repeats;
    return row.count == 0 || profile_add(run->profile, row, sample->time);
}

const struct metric samples_metric = {
    .info = {.name = "samples",
             .unit = UNIT_COUNT,
             .absence = "the trace has no samples",
             .pprof_count = "samples",
             .is_sampled = true,
             .describe = describe_samples},
    .is_in = has_busy_samples,
    .consumer = {.needs = NEEDS_SAMPLES, .take = take},
};
