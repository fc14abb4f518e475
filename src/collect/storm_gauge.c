#include "collect/storm_gauge.h"

enum {
    MEASURED_NS = 250000000,
    /* Over 5,000 switches a second, and under 0.2 ms of work between two: the timer then costs some 3%. */
    STORM_NS = 200000,
};

bool storm_gauge_update(struct storm_gauge *gauge, int64_t time)
{
    if (time - gauge->since < MEASURED_NS)
        return false;
    bool was_storm = gauge->is_storm;
    /* It ends only at half that, so that a load near the limit does not flip it all the time. */
    int64_t limit = (int64_t)gauge->runs * STORM_NS * (was_storm ? 2 : 1);
    bool is_storm = time - gauge->since < limit && gauge->run_ns < limit;
    *gauge = (struct storm_gauge){.since = time, .is_storm = is_storm};
    return is_storm != was_storm;
}
