#include "model/exit_order.h"

enum {
    FEWEST_EXITS_OF_SHUTDOWN = 3,
    SECONDS_OF_FIRST_EXITS = 5,
};

static int compare_ends(const void *left, const void *right)
{
    const struct process_end *a = left;
    const struct process_end *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->process, b->process);
}

static bool was_there_from_start(const struct timeline *timeline, const struct process_end *end)
{
    return timeline_process(timeline, end->process)->start_time == INT64_MIN;
}

/* A running machine starts and ends short processes all the time, and now and then ends a long one. */
static void find_shutdown(struct exit_order *order, const struct timeline *timeline, int64_t ticks_per_second)
{
    const struct process_end *ends = order->ends.items;
    size_t old_count = 0;
    for (size_t i = 0; i < order->ends.count; i++)
        old_count += was_there_from_start(timeline, &ends[i]);
    size_t latest[FEWEST_EXITS_OF_SHUTDOWN] = {0};
    size_t seen = 0;
    size_t in_shutdown = 0;
    for (size_t i = 0; i < order->exit_count; i++) {
        if (!was_there_from_start(timeline, &ends[i]))
            continue;
        latest[seen++ % FEWEST_EXITS_OF_SHUTDOWN] = i;
        size_t first = latest[seen % FEWEST_EXITS_OF_SHUTDOWN];
        if (in_shutdown > 0) {
            in_shutdown++;
        } else if (seen >= FEWEST_EXITS_OF_SHUTDOWN &&
                   (ends[i].time - ends[first].time) / SECONDS_OF_FIRST_EXITS <= ticks_per_second) {
            order->first_of_shutdown = first;
            in_shutdown = FEWEST_EXITS_OF_SHUTDOWN;
        }
    }
    order->is_shutdown = in_shutdown > 0 && 3 * in_shutdown >= old_count;
    if (!order->is_shutdown)
        return;
    order->slowest = order->first_of_shutdown + 1;
    for (size_t i = order->slowest; i < order->exit_count; i++)
        if (ends[i].time - ends[i - 1].time > ends[order->slowest].time - ends[order->slowest - 1].time)
            order->slowest = i;
}

bool exit_order_find(struct exit_order *order, const struct timeline *timeline, const bool *is_taken,
                     size_t count, struct time_span span, int64_t ticks_per_second)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct process *process = timeline_process(timeline, i);
        bool is_leftover = (process->is_defunct && process->exit_time == INT64_MAX) || process->pid == 0;
        if (!is_taken[i] || !process->is_recorded || is_leftover || process->exit_time < span.from ||
            process->start_time >= span.until)
            continue;
        struct process_end end = {process->exit_time < span.until ? process->exit_time : INT64_MAX, i};
        order->exit_count += end.time != INT64_MAX;
        if (!vector_push(&order->ends, end))
            return false;
    }
    vector_sort(&order->ends, compare_ends);
    const struct thread_table *threads = &timeline->threads;
    int64_t first = threads->records.count > 0 ? INT64_MAX : span.from;
    for (size_t i = 0; i < threads->records.count; i++)
        first = min_i64(first, threads->records.items[i].time);
    order->first_activity =
        max_i64(span.from, order->exit_count > 0 ? min_i64(first, order->ends.items[0].time) : first);
    find_shutdown(order, timeline, ticks_per_second);
    return true;
}
