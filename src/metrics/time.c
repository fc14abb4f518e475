/* The nanoseconds that each sample stands for. */
#include "metrics/sampler_rounds.h"
#include "metrics/samples.h"

static bool add_round(void *profile, const struct timed_sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!profile_add(profile, samples[i].row, samples[i].time))
            return false;
    return true;
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *sample)
{
    struct metric_run *run = self;
    if (sample->sample == CPU_SAMPLE) {
        tag.amount = sample->weight_ns;
        return metric_add_tagged(run, tag, sample);
    }
    struct timed_sample timed = {.time = sample->time};
    if (!is_sample_in_use(run->evidence, sample))
        return true;
    if (!metric_make_row(run, sample, &timed.row))
        return false;
    timed.row.count *= 1U + sample->repeats;
    return sampler_rounds_add(run->state, run->rows->source, sample->file, timed,
                              (struct round_receiver){add_round, run->profile});
}

static bool finish(void *self)
{
    struct metric_run *run = self;
    return sampler_rounds_finish(run->state, (struct round_receiver){add_round, run->profile});
}

static void deinit(void *state)
{
    sampler_rounds_deinit(state);
}

const struct metric time_metric = {
    .info = {.name = "time",
             .unit = UNIT_NANOSECONDS,
             .absence = "the trace has no samples",
             .pprof_count = "samples",
             .pprof_type = "cpu",
             .is_sampled = true,
             .describe = describe_samples},
    .is_in = has_busy_samples,
    .consumer = {.needs = NEEDS_SAMPLES, .take = take, .finish = finish},
    .state_size = sizeof(struct sampler_rounds),
    .deinit = deinit,
};
