/* How long each thread ran and was ready, in the intervals at which `jitstack collect` asked the system. */
#ifndef JITSTACK_EVIDENCE_THREAD_CLOCKS_H
#define JITSTACK_EVIDENCE_THREAD_CLOCKS_H

#include "base/vector.h"
#include "event/clock.h"
#include "event/event.h"
#include "model/processes.h"

struct measured_interval {
    struct time_span time;
    int64_t measured_until; /* the end of the intervals that follow it without a gap */
    uint32_t pid;
    uint32_t process; /* set when sealing */
};

/* A thread has none for an interval in which it neither ran nor was ready. */
struct clock_reading {
    struct time_span time;
    int64_t running; /* in ticks, like the next */
    int64_t ready;
    uint64_t tid;
    uint32_t pid;
    uint32_t process;
};

/* A zeroed one is empty. Once it is sealed, no two intervals of a process overlap, nor readings of a thread.
 */
struct thread_clocks {
    VECTOR(struct measured_interval) intervals; /* then by process and time */
    VECTOR(struct clock_reading) readings;      /* then by process, thread and time */
    bool lacks_ready;
};

void thread_clocks_deinit(struct thread_clocks *clocks);
/* Ignores other events. */
bool thread_clocks_add_event(struct thread_clocks *clocks, const struct trace_clock *clock,
                             const struct event *event);
bool thread_clocks_seal(struct thread_clocks *clocks, const struct trace_clock *clock,
                        struct process_table *processes);

/* The process's first interval that ends after that time, or NULL. */
const struct measured_interval *thread_clocks_interval(const struct thread_clocks *clocks, uint32_t process,
                                                       int64_t time);
/* Gives the index of the thread's first reading, and that after its last in `end`. */
size_t thread_clocks_find(const struct thread_clocks *clocks, uint32_t process, uint64_t tid, size_t *end);

#endif
