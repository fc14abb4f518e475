#include "export/html_lanes.h"

#include <math.h>

enum {
    MOST_SEGMENTS = 40000, /* of all threads together */
    MOST_SEGMENTS_OF_THREAD = 4000,
    FEWEST_SEGMENTS_OF_THREAD = 8,
    MOST_PAUSES = 4000, /* of a process */
    WHOLE_SHARE = 100,
};

/* One span of a thread, or several short ones summed up. */
struct segment {
    struct time_span time;
    uint64_t ticks[STATE_COUNT];
    struct state_span wait; /* the longest */
    bool is_sum;
};

static double length_of(struct time_span time)
{
    return (double)time.until - (double)time.from;
}

/* The others only tell where a thread ran. */
static bool has_state(const struct history_entry *entry)
{
    return entry->ticks[STATE_RUNNING] || entry->ticks[STATE_READY] || entry->ticks[STATE_BLOCKED];
}

static size_t count_states(const struct thread_times *times, uint32_t thread)
{
    size_t count;
    size_t states = 0;
    const struct history_entry *entries = thread_history_entries(&times->history, thread, &count);
    for (size_t i = 0; times->threads.items[thread].is_selected && i < count; i++)
        states += has_state(&entries[i]);
    return states;
}

/* Quiet threads stay whole, and the busy ones share what they leave. */
static size_t find_limit_of_thread(const struct thread_times *times)
{
    size_t limit = MOST_SEGMENTS_OF_THREAD;
    for (; limit > FEWEST_SEGMENTS_OF_THREAD; limit /= 2) {
        size_t total = 0;
        for (uint32_t thread = 0; thread < times->threads.count; thread++)
            total += (size_t)min_u64(count_states(times, thread), limit);
        if (total <= MOST_SEGMENTS)
            break;
    }
    return limit;
}

static struct segment segment_of(const struct history_entry *entry)
{
    struct segment segment = {.time = entry->time, .wait = entry->wait, .is_sum = true};
    uint64_t length = (uint64_t)(entry->time.until - entry->time.from);
    memcpy(segment.ticks, entry->ticks, sizeof segment.ticks);
    if (entry->ticks[STATE_RUNNING] == length || entry->ticks[STATE_READY] == length ||
        (uint64_t)(entry->wait.end - entry->wait.start) == length)
        segment.is_sum = false;
    return segment;
}

static bool goes_on_running(const struct segment *last, const struct segment *next)
{
    return !last->is_sum && !next->is_sum && last->ticks[STATE_RUNNING] && next->ticks[STATE_RUNNING] &&
           last->time.until == next->time.from;
}

static void join(struct segment *sum, const struct segment *next)
{
    sum->is_sum = !goes_on_running(sum, next);
    sum->time.until = max_i64(sum->time.until, next->time.until);
    for (int state = 0; state < STATE_COUNT; state++)
        sum->ticks[state] = add_saturating(sum->ticks[state], next->ticks[state]);
    if (next->wait.end - next->wait.start > sum->wait.end - sum->wait.start)
        sum->wait = next->wait;
}

static void write_segment(struct page_waits *waits, struct json *json, const struct segment *segment,
                          double *previous_end)
{
    double start = page_time(waits->writer.overview, segment->time.from);
    double end = page_time(waits->writer.overview, segment->time.until);
    json_decimal(json, NULL, start - *previous_end, 0);
    json_decimal(json, NULL, end - start, 0);
    for (int state = 0; state < STATE_COUNT; state++)
        json_decimal(
            json, NULL,
            fmin(WHOLE_SHARE * (double)segment->ticks[state] / length_of(segment->time), WHOLE_SHARE), 0);
    json_unsigned(json, NULL, segment->is_sum);
    write_page_id(json, NULL, page_wait(waits, &segment->wait));
    *previous_end = end;
}

static void write_segments(struct page_waits *waits, struct json *json, uint32_t thread, double slice)
{
    size_t count;
    const struct history_entry *entries =
        thread_history_entries(&waits->writer.times->history, thread, &count);
    struct segment open = {0};
    double previous_end = 0;
    json_open(json, "segments", '[');
    for (size_t i = 0; i < count; i++) {
        if (!has_state(&entries[i]))
            continue;
        struct segment next = segment_of(&entries[i]);
        bool is_open = open.time.until > open.time.from;
        if (is_open && (goes_on_running(&open, &next) ||
                        length_of((struct time_span){open.time.from, next.time.until}) < slice)) {
            join(&open, &next);
            continue;
        }
        if (is_open)
            write_segment(waits, json, &open, &previous_end);
        open = next;
    }
    if (open.time.until > open.time.from)
        write_segment(waits, json, &open, &previous_end);
    json_close(json, ']');
}

static void write_thread_lanes(struct page_waits *waits, struct json *json, struct time_span extent)
{
    const struct thread_times *times = waits->writer.times;
    size_t limit = find_limit_of_thread(times);
    json_open(json, "threadLanes", '[');
    for (uint32_t thread = 0; thread < times->threads.count; thread++) {
        const struct thread_totals *totals = &times->threads.items[thread];
        size_t count = count_states(times, thread);
        if (count == 0)
            continue;
        json_open(json, NULL, '{');
        json_unsigned(json, "thread", page_thread(waits->nodes.tables, waits->writer.stacks, thread));
        for (enum thread_state state = 0; state < STATE_COUNT; state++)
            if (times->has_state[state])
                json_unsigned(json, thread_state_key(state), totals->ns[state]);
        json_unsigned(json, "idle", totals->idle_ns);
        /* Any two neighbouring segments are together at least a slice long. */
        double life = length_of(span_intersection(totals->life, extent));
        write_segments(waits, json, thread, count > limit ? 2 * life / (double)limit : 0);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static int compare_pauses(const void *left, const void *right)
{
    const struct gc_pause *a = left;
    const struct gc_pause *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->ns, b->ns);
}

/* Each as its start, its end, the time paused, and a count, which is above 1 where they are summed up. */
static void write_pauses(const struct state_writer *writer, struct json *json, uint32_t process,
                         struct time_span extent)
{
    VECTOR(struct gc_pause) pauses = {0};
    for (size_t i = 0; i < writer->profile->gc_pauses.count; i++)
        if (writer->profile->gc_pauses.items[i].process == process)
            json->out->failed |= !vector_push(&pauses, writer->profile->gc_pauses.items[i].pause);
    vector_sort(&pauses, compare_pauses);
    double slice = pauses.count > MOST_PAUSES ? length_of(extent) / MOST_PAUSES : 0;
    json_open(json, "pauses", '[');
    for (size_t first = 0, end = 0; first < pauses.count; first = end) {
        uint64_t ns = pauses.items[end++].ns;
        while (end < pauses.count &&
               length_of((struct time_span){pauses.items[first].start, pauses.items[end].start}) < slice)
            ns = add_saturating(ns, pauses.items[end++].ns);
        struct gc_pause last = pauses.items[end - 1];
        json_open(json, NULL, '[');
        json_decimal(json, NULL, page_time(writer->overview, pauses.items[first].start), 0);
        json_decimal(json, NULL, page_time(writer->overview, last.start) + (double)last.ns / 1000, 0);
        json_unsigned(json, NULL, ns);
        json_unsigned(json, NULL, end - first);
        json_close(json, ']');
    }
    json_close(json, ']');
    vector_free(&pauses);
}

static void write_exit(struct state_writer *writer, struct json *json, const struct exit_order *order,
                       size_t index)
{
    const struct process_end *end = &order->ends.items[index];
    const struct process *process = timeline_process(writer->stacks->timeline, end->process);
    json_decimal(json, "exit", page_time(writer->overview, end->time), 0);
    writer->sentence.size = 0;
    say(writer, process->ending == RUN_DIED ? "killed or crashed" : "exited");
    if (process->has_exit_code && process->exit_code != 0) {
        say(writer, " with status ");
        say_exit_code(writer, process->exit_code);
    }
    write_gathered(json, "ending", &writer->sentence);
    if (!order->is_shutdown || index <= order->first_of_shutdown)
        return;
    json_unsigned(json, "sincePreviousExit", ns_between(writer, end[-1].time, end->time));
    if (index == order->exit_count - 1 || index == order->slowest)
        json_string(json, "rank",
                    index != order->slowest          ? "last"
                    : index == order->exit_count - 1 ? "last and slowest"
                                                     : "slowest");
}

static void write_process_lane(struct page_waits *waits, struct json *json, uint32_t index,
                               struct time_span extent)
{
    const struct process *process = timeline_process(waits->writer.stacks->timeline, index);
    json_unsigned(json, "process", page_process(waits->nodes.tables, index));
    if (process->start_time != INT64_MIN)
        json_decimal(json, "start", page_time(waits->writer.overview, process->start_time), 0);
    write_pauses(&waits->writer, json, index, extent);
}

/* Those of the exit order, and then the others that have a thread in the page. */
static void write_process_lanes(struct page_waits *waits, struct json *json, const struct exit_order *order,
                                struct time_span extent)
{
    size_t count = waits->writer.stacks->timeline->processes.processes.count;
    bool *is_written = allocate_zeroed(count, sizeof *is_written);
    json->out->failed |= !is_written;
    json_open(json, "processLanes", '[');
    for (size_t i = 0; is_written && i < order->ends.count; i++) {
        is_written[order->ends.items[i].process] = true;
        json_open(json, NULL, '{');
        write_process_lane(waits, json, order->ends.items[i].process, extent);
        if (i < order->exit_count)
            write_exit(&waits->writer, json, order, i);
        json_close(json, '}');
    }
    for (uint32_t index = 0; is_written && index < count; index++) {
        if (is_written[index] || page_find_process(waits->nodes.tables, index) == NO_ID)
            continue;
        int64_t exit = timeline_process(waits->writer.stacks->timeline, index)->exit_time;
        json_open(json, NULL, '{');
        write_process_lane(waits, json, index, extent);
        if (exit < waits->writer.span.until) {
            json_decimal(json, "exit", page_time(waits->writer.overview, exit), 0);
            json_string(json, "ending", "ended");
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    free(is_written);
}

void write_page_lanes(struct page_waits *waits, struct json *json, const struct time_steps *steps,
                      const struct exit_order *order)
{
    write_thread_lanes(waits, json, steps->extent);
    write_process_lanes(waits, json, order, steps->extent);
    json_boolean(json, "areStatesEstimated", is_from_thread_samples(waits->writer.times->source));
    if (order->is_shutdown)
        json_decimal(json, "shutdownFrom",
                     page_time(waits->writer.overview, order->ends.items[order->first_of_shutdown].time), 0);
}
