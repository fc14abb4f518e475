/* One for each event that has a stack, or for each of the kinds that --event chooses. */
#include "base/escape.h"
#include "decode/perf_events.h"
#include "metrics/metric.h"

static bool is_in(const struct evidence *evidence)
{
    return evidence->has_stacks;
}

static void describe(struct buffer *out, const struct profile *profile, const struct overview *overview)
{
    (void)overview;
    buffer_format(out, "%s %sevent%s with a stack", grouped(profile->count).text,
                  profile->is_of_chosen_events ? "chosen " : "", plural(profile->count));
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    const struct metric_run *run = self;
    tag->is_wanted = selector_list_matches(run->selectors, event);
    if (is_counter_sample(event->type)) /* perf changes the period as it goes */
        tag->amount = decode_counter_period(event);
    return true;
}

const struct metric events_metric = {
    .info = {.name = "events",
             .unit = UNIT_COUNT,
             .absence = "no event in the trace has a stack",
             .pprof_count = "events",
             .takes_selectors = true,
             .describe = describe},
    .is_in = is_in,
    .consumer = {.needs = NEEDS_ALL_EVENTS, .see = see, .take = metric_add_tagged},
};
