/* Nanoseconds waited for locks. The start event has the stack, and the stop event ends the wait. In an ETL
 * the stack is a record of its own, which can come before or after the stop. */
#include "base/escape.h"
#include "decode/clr_costs.h"
#include "metrics/metric.h"

enum {
    MAX_UNREPORTED_NS = 10000000 /* between the two events, beyond the duration that the second tells */
};

struct lock_wait {
    struct profile_row row; /* with a count of 0 if the filter leaves it out */
    uint64_t thread_key;
    int64_t start;
    uint64_t nanoseconds;
    bool is_open;
    bool is_measured;
    bool awaits_row;
};

struct lock_waits {
    VECTOR(struct lock_wait) waits;
    VECTOR(uint32_t) free_ids;
    struct id_map last_by_thread;
};

static bool is_in(const struct evidence *evidence)
{
    return evidence_has_runtime_event(evidence, CLR_CONTENTION_STOP);
}

static void describe(struct buffer *out, const struct profile *profile, const struct overview *overview)
{
    (void)overview;
    buffer_format(out, "time waited for locks, in %s wait%s", grouped(profile->count).text,
                  plural(profile->count));
    if (profile->unfinished_waits > 0)
        buffer_format(out, "; %s more left out, with no end in the trace",
                      grouped(profile->unfinished_waits).text);
}

static bool add_if_whole(struct metric_run *run, uint32_t id)
{
    struct lock_waits *table = run->state;
    struct lock_wait *wait = &table->waits.items[id];
    if (wait->is_open || wait->awaits_row)
        return true;
    wait->row.weight = wait->nanoseconds;
    run->profile->unfinished_waits += wait->row.count > 0 && !wait->is_measured;
    return vector_push(&table->free_ids, id) &&
           (wait->row.count == 0 || !wait->is_measured || profile_add(run->profile, wait->row, wait->start));
}

static bool close_wait(struct metric_run *run, uint32_t id)
{
    struct lock_waits *table = run->state;
    table->waits.items[id].is_open = false;
    return add_if_whole(run, id);
}

/* The id of a thread's last wait may have gone to another thread since. */
static uint32_t find_open(const struct lock_waits *table, uint64_t key)
{
    uint32_t id = id_map_get(&table->last_by_thread, key);
    return id != NO_ID && table->waits.items[id].is_open && table->waits.items[id].thread_key == key ? id
                                                                                                     : NO_ID;
}

/* The tag's id is that of the wait. */
static bool start_wait(struct metric_run *run, uint64_t key, const struct event *event, struct event_tag *tag)
{
    struct lock_waits *table = run->state;
    uint32_t earlier = find_open(table, key);
    if (earlier != NO_ID && !close_wait(run, earlier))
        return false;
    if (table->free_ids.count == 0 && !(vector_push(&table->free_ids, (uint32_t)table->waits.count) &&
                                        vector_push(&table->waits, (struct lock_wait){0})))
        return false;
    *tag = (struct event_tag){0, table->free_ids.items[--table->free_ids.count], true, true};
    table->waits.items[tag->id] =
        (struct lock_wait){.thread_key = key, .start = event->time, .is_open = true, .awaits_row = true};
    return id_map_put(&table->last_by_thread, key, tag->id);
}

/* A stop whose start the trace lacks is wanted by itself, with its duration as the tag's amount. */
static bool stop_wait(struct metric_run *run, uint64_t key, const struct event *event, struct event_tag *tag)
{
    struct lock_waits *table = run->state;
    const struct recording *recording = run->evidence->recording;
    uint32_t id = find_open(table, key);
    tag->amount = 0;
    bool tells_duration = decode_clr_wait_ns(event, &tag->amount);
    struct lock_wait *wait = id == NO_ID ? NULL : &table->waits.items[id];
    if (wait) {
        uint64_t passed_ns = clock_nanoseconds(&recording->clock, event->time - wait->start);
        wait->nanoseconds = tells_duration ? tag->amount : passed_ns;
        /* Where events were lost, this can be the stop of a later wait, with another stack. */
        wait->is_measured = !recording_file_has_gaps(&recording->files.items[event->file]) ||
                            (tells_duration && passed_ns <= tag->amount + MAX_UNREPORTED_NS);
    }
    tag->is_wanted = tag->counts_without_stack = tag->amount > 0 && !(wait && wait->is_measured);
    return !wait || close_wait(run, id);
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    struct metric_run *run = self;
    bool is_start = is_runtime_event(event, CLR_CONTENTION_START);
    if (!is_start && !is_runtime_event(event, CLR_CONTENTION_STOP))
        return true;
    uint32_t thread = row_maker_thread(run->rows, event->pid, event->tid, event->time);
    return thread != NO_ID &&
           (is_start ? start_wait : stop_wait)(run, id_pair(event->file, thread), event, tag);
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct metric_run *run = self;
    struct lock_waits *table = run->state;
    if (tag.id == NO_ID)
        return metric_add_tagged(run, tag, event);
    table->waits.items[tag.id].awaits_row = false;
    return metric_make_row(run, event, &table->waits.items[tag.id].row) && add_if_whole(run, tag.id);
}

static bool count_unfinished(void *self)
{
    struct metric_run *run = self;
    const struct lock_waits *table = run->state;
    for (size_t i = 0; i < table->waits.count; i++)
        run->profile->unfinished_waits +=
            table->waits.items[i].is_open && table->waits.items[i].row.count > 0;
    return true;
}

static void deinit(void *state)
{
    struct lock_waits *table = state;
    vector_free(&table->waits);
    vector_free(&table->free_ids);
    id_map_deinit(&table->last_by_thread);
}

const struct metric contention_metric = {
    .info = {.name = "contention",
             .unit = UNIT_NANOSECONDS,
             .absence =
                 "the trace has no contention events (record Microsoft-Windows-DotNETRuntime:0x4000:4)",
             .pprof_count = "contentions",
             .pprof_type = "delay",
             .counts_unfinished_waits = true,
             .describe = describe},
    .is_in = is_in,
    .consumer = {.needs = NEEDS_ALL_EVENTS, .see = see, .take = take, .finish = count_unfinished},
    .state_size = sizeof(struct lock_waits),
    .deinit = deinit,
};
