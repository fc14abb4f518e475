#include "evidence/thread_clocks.h"

#include "base/search.h"
#include "decode/clock_events.h"

enum {
    ROUNDING_NS = 2000 /* by which a copy on another clock can move an interval's ends */
};

void thread_clocks_deinit(struct thread_clocks *clocks)
{
    vector_free(&clocks->intervals);
    vector_free(&clocks->readings);
}

bool thread_clocks_add_event(struct thread_clocks *clocks, const struct trace_clock *clock,
                             const struct event *event)
{
    struct clock_interval interval;
    struct cursor threads;
    if (!decode_clock_interval(event, clock, &interval, &threads))
        return true;
    clocks->lacks_ready |= !interval.has_ready;
    for (struct thread_usage usage; decode_thread_usage(&threads, &usage);)
        if (!vector_push(&clocks->readings,
                         (struct clock_reading){.time = interval.time,
                                                .running = clock_tick_count(clock, usage.running_ns),
                                                .ready = clock_tick_count(clock, usage.ready_ns),
                                                .tid = usage.tid,
                                                .pid = event->pid}))
            return false;
    return vector_push(&clocks->intervals,
                       (struct measured_interval){.time = interval.time, .pid = event->pid});
}

static int compare_spans(struct time_span a, struct time_span b)
{
    return a.from != b.from ? COMPARE(a.from, b.from) : COMPARE(a.until, b.until);
}

static int compare_intervals(const void *left, const void *right)
{
    const struct measured_interval *a = left;
    const struct measured_interval *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process) : compare_spans(a->time, b->time);
}

static int compare_threads(const struct clock_reading *reading, uint32_t process, uint64_t tid)
{
    return reading->process != process ? COMPARE(reading->process, process) : COMPARE(reading->tid, tid);
}

static int compare_readings(const void *left, const void *right)
{
    const struct clock_reading *a = left;
    const struct clock_reading *b = right;
    int order = compare_threads(a, b->process, b->tid);
    order = order ? order : compare_spans(a->time, b->time);
    return order                      ? order
           : a->running != b->running ? COMPARE(a->running, b->running)
                                      : COMPARE(a->ready, b->ready);
}

/* Closes a gap that rounding made. False for an overlap, as when two parts of a trace have one event. */
static bool follow_span(struct time_span *time, struct time_span previous, int64_t rounding)
{
    if (time->from < previous.until - rounding || time->until <= previous.until)
        return false;
    if (time->from - previous.until <= rounding)
        time->from = previous.until;
    return true;
}

static bool seal_intervals(struct thread_clocks *clocks, struct process_table *processes, int64_t rounding)
{
    struct measured_interval *all = clocks->intervals.items;
    for (size_t i = 0; i < clocks->intervals.count; i++)
        if ((all[i].process = process_table_get(processes, all[i].pid, all[i].time.until - 1)) == NO_ID)
            return false;
    vector_sort(&clocks->intervals, compare_intervals);
    size_t kept = 0;
    for (size_t i = 0; i < clocks->intervals.count; i++)
        if (kept == 0 || all[kept - 1].process != all[i].process ||
            follow_span(&all[i].time, all[kept - 1].time, rounding))
            all[kept++] = all[i];
    clocks->intervals.count = kept;
    for (size_t i = kept; i-- > 0;) {
        bool goes_on =
            i + 1 < kept && all[i + 1].process == all[i].process && all[i + 1].time.from == all[i].time.until;
        all[i].measured_until = goes_on ? all[i + 1].measured_until : all[i].time.until;
    }
    return true;
}

static bool seal_readings(struct thread_clocks *clocks, struct process_table *processes, int64_t rounding)
{
    struct clock_reading *all = clocks->readings.items;
    for (size_t i = 0; i < clocks->readings.count; i++)
        if ((all[i].process = process_table_get(processes, all[i].pid, all[i].time.until - 1)) == NO_ID)
            return false;
    vector_sort(&clocks->readings, compare_readings);
    size_t kept = 0;
    for (size_t i = 0; i < clocks->readings.count; i++)
        if (kept == 0 || compare_threads(&all[kept - 1], all[i].process, all[i].tid) != 0 ||
            follow_span(&all[i].time, all[kept - 1].time, rounding))
            all[kept++] = all[i];
    clocks->readings.count = kept;
    return true;
}

bool thread_clocks_seal(struct thread_clocks *clocks, const struct trace_clock *clock,
                        struct process_table *processes)
{
    int64_t rounding = clock_tick_count(clock, ROUNDING_NS);
    return seal_intervals(clocks, processes, rounding) && seal_readings(clocks, processes, rounding);
}

const struct measured_interval *thread_clocks_interval(const struct thread_clocks *clocks, uint32_t process,
                                                       int64_t time)
{
    const struct measured_interval *all = clocks->intervals.items;
    size_t found;
    COUNT_LEADING(found, clocks->intervals.count, i,
                  all[i].process < process || (all[i].process == process && all[i].time.until <= time));
    return found < clocks->intervals.count && all[found].process == process ? &all[found] : NULL;
}

size_t thread_clocks_find(const struct thread_clocks *clocks, uint32_t process, uint64_t tid, size_t *end)
{
    const struct clock_reading *all = clocks->readings.items;
    size_t first;
    COUNT_LEADING(first, clocks->readings.count, i, compare_threads(&all[i], process, tid) < 0);
    COUNT_LEADING(*end, clocks->readings.count, i, compare_threads(&all[i], process, tid) <= 0);
    return first;
}
