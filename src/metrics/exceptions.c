/* One for each throw. */
#include "base/escape.h"
#include "decode/clr_costs.h"
#include "metrics/metric.h"

static bool is_in(const struct evidence *evidence)
{
    return evidence_has_runtime_event(evidence, CLR_EXCEPTION_THROWN);
}

static void describe(struct buffer *out, const struct profile *profile, const struct overview *overview)
{
    (void)overview;
    buffer_format(out, "%s exception%s thrown", grouped(profile->count).text, plural(profile->count));
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    (void)self;
    tag->is_wanted = tag->counts_without_stack = is_runtime_event(event, CLR_EXCEPTION_THROWN);
    return true;
}

const struct metric exceptions_metric = {
    .info = {.name = "exceptions",
             .unit = UNIT_COUNT,
             .absence = "the trace has no exception events (record Microsoft-Windows-DotNETRuntime:0x8000:4)",
             .pprof_count = "exceptions",
             .hides_throw_helpers = true,
             .describe = describe},
    .is_in = is_in,
    .consumer = {.needs = NEEDS_ALL_EVENTS, .see = see, .take = metric_add_tagged},
};
