#include "export/cost_text.h"

#include "base/escape.h"
#include "export/readable.h"

#include <stdio.h>

const char *cost_heading(const struct metric_info *metric)
{
    return metric->unit == UNIT_BYTES ? " MB" : "";
}

struct cost_text cost_text(const struct metric_info *metric, uint64_t cost)
{
    struct cost_text result;
    uint64_t tenths = (cost + 50000) / 100000;
    if (metric->unit == UNIT_NANOSECONDS)
        snprintf(result.text, sizeof result.text, "%s", cost ? duration_text(cost).text : "0");
    else if (metric->unit == UNIT_BYTES)
        snprintf(result.text, sizeof result.text, "%s.%u", grouped(tenths / 10).text,
                 (unsigned)(tenths % 10));
    else
        snprintf(result.text, sizeof result.text, "%s", grouped(cost).text);
    return result;
}
