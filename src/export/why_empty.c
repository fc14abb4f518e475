#include "export/why_empty.h"

#include <stdio.h>
#include <string.h>

static const char *cause_of_emptiness(const struct profile *profile, const struct overview *overview)
{
    if (profile->count > 0)
        return "the selected events add up to 0";
    if (profile->left_out > 0)
        return "--focus, --exclude or --my-code leaves no stack";
    const struct request_table *requests = profile->requests;
    if (requests && requests->is_filtered && overview_has_metric(overview, profile->metric))
        return requests->count == 0
                   ? "--request matches nothing (`jitstack report --by-request` lists the routes)"
               : requests->untied_count > 0 ? "the trace does not tell the cost of requests (record with "
                                              "`jitstack collect --profile requests`)"
                                            : "the selected requests have no such cost";
    if (profile->metric->is_of_thread_states && overview_has_metric(overview, profile->metric))
        return profile->is_filtered
                   ? "the filters match nothing in that state (`jitstack threads` lists the threads)"
               : strcmp(profile->metric->name, "cpu") == 0 ? "no thread was running"
                                                           : "no thread was in that state";
    if (profile->unfinished_waits > 0)
        return "no selected wait for a lock has its end in the trace";
    if (profile->filtered_out > 0)
        return "the filters match nothing (`jitstack info` lists the trace's processes and its length)";
    if (profile->is_of_chosen_events)
        return "no event of that kind has a stack (`jitstack info` lists the kinds that do)";
    if (overview_has_metric(overview, profile->metric))
        return "the trace's events for this metric are incomplete";
    if (overview->idle_samples > 0 &&
        (profile->metric->is_sampled || strcmp(profile->metric->name, "cpu") == 0))
        return "the trace has no samples but those of idle processors";
    return profile->metric->absence;
}

struct reason why_empty(struct subject subject)
{
    size_t count = subject.overview->metrics.count;
    struct reason reason;
    int size = snprintf(reason.text, sizeof reason.text, "%s; %s",
                        cause_of_emptiness(subject.profile, subject.overview),
                        count ? "for --metric, the trace has" : "no other metric has anything either");
    for (size_t i = 0; i < count && (size_t)size < sizeof reason.text; i++)
        size += snprintf(reason.text + size, sizeof reason.text - (size_t)size, " %s%s",
                         subject.overview->metrics.items[i]->name, i + 1 < count ? "," : "");
    return reason;
}
