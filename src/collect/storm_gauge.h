/* Decides when the kernel's sampler should take fewer CPU samples.
 *
 * The kernel stops and starts the sampler's timer at each switch. If the timer is due before the scheduler's
 * next tick, that reprograms the processor's timer, which takes microseconds in a virtual machine. A timer of
 * 10 ms is mostly due after the tick, and costs a fifth of that. */
#ifndef JITSTACK_COLLECT_STORM_GAUGE_H
#define JITSTACK_COLLECT_STORM_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

/* Zero it and set the first member. */
struct storm_gauge {
    int64_t since;
    uint64_t runs; /* that ended since then, and their length in all */
    int64_t run_ns;
    bool is_storm;
};

static inline void storm_gauge_add_run(struct storm_gauge *gauge, int64_t ns)
{
    gauge->runs++;
    gauge->run_ns += ns;
}

/* True if `is_storm` has changed, which it does at most four times a second. */
bool storm_gauge_update(struct storm_gauge *gauge, int64_t time);

#endif
