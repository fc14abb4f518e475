#include "metrics/metric.h"

const struct metric *metric_at(size_t index)
{
#define ADDRESS_OF(name) &(name),
    static const struct metric *const metrics[] = {METRICS(ADDRESS_OF)};
#undef ADDRESS_OF
    _Static_assert(sizeof metrics / sizeof(const struct metric *) + 5 <= MAX_CONSUMERS,
                   "requests, tasks, markers, the runtime and kinds take part in a pass too");
    return index < sizeof metrics / sizeof(const struct metric *) ? metrics[index] : NULL;
}

bool metric_add_tagged(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct metric_run *run = self;
    struct profile_row row;
    if (!metric_make_row(run, event, &row))
        return false;
    row.weight = tag.amount;
    return row.count == 0 || profile_add(run->profile, row, event->time);
}
