#include "collect/round_folder.h"

#include "decode/clr_activity.h"

enum {
    SUSPEND_END = 8,
    LONGEST_FOLD_NS = 80000000, /* readers take a gap of 100 ms for the end of a wait */
    LONGEST_PAUSE_NS = 20000000,
    SUSPENSION_INTERVAL_NS = 1000000000,
};

struct round_sample {
    uint64_t tid;
    uint32_t type;
    size_t stack_offset;
    size_t stack_size;
    int64_t held_time; /* in the last whole round */
    int64_t time;      /* in the one that is under way */
};

static const struct event_type folded_type = {.provider = PROVIDER_SAMPLE_PROFILER,
                                              .version = FOLDED_SAMPLE_VERSION,
                                              .level = 4,
                                              .provider_name = "Microsoft-DotNETCore-SampleProfiler",
                                              .name = ""};

void round_folder_deinit(struct round_folder *folder)
{
    vector_free(&folder->pattern);
    buffer_deinit(&folder->stacks);
    id_map_deinit(&folder->threads);
}

static bool has_passed(const struct journal *journal, int64_t since, int64_t time, uint64_t nanoseconds)
{
    return time - since >= clock_tick_count(&journal->clock, nanoseconds);
}

static struct bytes stack_of(const struct round_folder *folder, const struct round_sample *sample)
{
    return sample->stack_size > 0
               ? (struct bytes){folder->stacks.data + sample->stack_offset, sample->stack_size}
               : (struct bytes){0};
}

/* Other events may have passed it, by about a round. */
static bool write_sample(struct round_folder *folder, const struct round_sample *sample, int64_t time,
                         uint32_t rounds, struct journal *journal)
{
    uint8_t payload[FOLDED_SAMPLE_SIZE];
    store_integer(payload, sample->type, 4);
    store_integer(payload + 4, rounds - 1, 2);
    struct event event = folder->model;
    event.type = rounds > 1 ? &folded_type : event.type;
    event.time = event.file_time = max_i64(time, journal->latest);
    event.tid = sample->tid;
    event.payload = (struct bytes){payload, rounds > 1 ? sizeof payload : 4};
    event.stack = raw_stack_over(stack_of(folder, sample), event.pointer_size);
    event.origin = &folder->origin;
    return journal_write(journal, &event);
}

static bool write_held_rounds(struct round_folder *folder, struct journal *journal)
{
    uint32_t rounds = folder->held_rounds;
    folder->held_rounds = 0;
    for (size_t i = 0; rounds > 0 && i < folder->pattern.count; i++)
        if (!write_sample(folder, &folder->pattern.items[i], folder->pattern.items[i].held_time, rounds,
                          journal))
            return false;
    return true;
}

/* What has matched so far is the start of the next pattern. */
bool round_folder_flush(struct round_folder *folder, struct journal *journal)
{
    if (!folder->is_repeating)
        return true;
    folder->is_repeating = false;
    bool ok = write_held_rounds(folder, journal);
    for (; folder->pattern.count > folder->matched; folder->pattern.count--) {
        id_map_remove(&folder->threads, vector_last(&folder->pattern)->tid);
        folder->stacks.size = vector_last(&folder->pattern)->stack_offset;
    }
    for (size_t i = 0; ok && i < folder->pattern.count; i++)
        ok = write_sample(folder, &folder->pattern.items[i], folder->pattern.items[i].time, 1, journal);
    return ok;
}

static bool end_round(struct round_folder *folder, int64_t next_start, struct journal *journal)
{
    for (size_t i = 0; i < folder->pattern.count; i++)
        folder->pattern.items[i].held_time = folder->pattern.items[i].time;
    folder->held_rounds += folder->is_repeating;
    bool is_due = !folder->is_repeating || folder->held_rounds == UINT16_MAX ||
                  has_passed(journal, folder->written_at, next_start, LONGEST_FOLD_NS);
    folder->written_at = is_due ? folder->pattern.items[0].time : folder->written_at;
    folder->is_repeating = true;
    folder->matched = 0;
    return !is_due || write_held_rounds(folder, journal);
}

static bool matches(const struct round_folder *folder, const struct event *event)
{
    if (!folder->is_repeating || folder->matched == folder->pattern.count)
        return false;
    const struct round_sample *sample = &folder->pattern.items[folder->matched];
    struct bytes stack = raw_stack_bytes(&event->stack);
    return sample->tid == event->tid && sample->type == load_u32(event->payload.data) &&
           sample->stack_size == stack.size &&
           (stack.size == 0 || memcmp(stack_of(folder, sample).data, stack.data, stack.size) == 0);
}

static bool add_to_pattern(struct round_folder *folder, const struct event *event)
{
    if (id_map_get(&folder->threads, event->tid) != NO_ID) { /* the round was shorter than the pattern */
        id_map_clear(&folder->threads);
        folder->pattern.count = folder->stacks.size = 0;
    }
    struct bytes stack = raw_stack_bytes(&event->stack);
    struct round_sample sample = {
        event->tid, load_u32(event->payload.data), folder->stacks.size, stack.size, 0, event->time};
    buffer_append(&folder->stacks, stack.data, stack.size);
    folder->model = *event;
    folder->origin = (struct event_origin){.capture_thread = event->origin->capture_thread};
    folder->matched = folder->pattern.count + 1;
    return !folder->stacks.failed && id_map_put(&folder->threads, event->tid, 0) &&
           vector_push(&folder->pattern, sample);
}

static bool add_sample(struct round_folder *folder, const struct event *event, struct journal *journal)
{
    folder->last_sample_time = event->time;
    if (folder->matched == folder->pattern.count && id_map_get(&folder->threads, event->tid) != NO_ID &&
        !end_round(folder, event->time, journal))
        return false;
    if (!matches(folder, event))
        return round_folder_flush(folder, journal) && add_to_pattern(folder, event) &&
               journal_write(journal, event);
    folder->pattern.items[folder->matched++].time = event->time;
    return true;
}

static bool drops(struct round_folder *folder, const struct event *event, const struct journal *journal)
{
    uint32_t id = event->type->id;
    if (event->type->provider != PROVIDER_CLR || folder->pattern.count == 0 ||
        event->tid != folder->origin.capture_thread)
        return false;
    if (id == CLR_SUSPEND_BEGIN) {
        folder->drops_suspension =
            !is_suspension_for_gc(event) &&
            !has_passed(journal, folder->suspension_kept_at, event->time, SUSPENSION_INTERVAL_NS);
        folder->suspension_kept_at = folder->drops_suspension ? folder->suspension_kept_at : event->time;
    }
    return folder->drops_suspension &&
           (id == CLR_SUSPEND_BEGIN || id == SUSPEND_END || id == CLR_RESTART_BEGIN || id == CLR_RESTART_END);
}

/* A sample that has an activity, or a later format's labels, says more than a pattern holds. */
static bool is_plain_sample(const struct event *event)
{
    static const struct guid none;
    return is_thread_sample(event->type) && event->payload.size == 4 && event->origin->thread.size == 0 &&
           memcmp(&event->origin->activity, &none, sizeof none) == 0;
}

bool round_folder_write(struct round_folder *folder, const struct event *event, struct journal *journal)
{
    if (is_plain_sample(event))
        return add_sample(folder, event, journal);
    if (drops(folder, event, journal))
        return true;
    /* A sample belongs to the task, request or wait that its thread was in at its time. */
    bool must_follow = is_thread_sample(event->type) || id_map_get(&folder->threads, event->tid) != NO_ID ||
                       has_passed(journal, folder->last_sample_time, event->time, LONGEST_PAUSE_NS);
    return (!must_follow || round_folder_flush(folder, journal)) && journal_write(journal, event);
}
