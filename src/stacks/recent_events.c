#include "stacks/recent_events.h"

#include "base/search.h"
#include "decode/wait_events.h"

enum {
    MAX_EQUAL_TIMES = 64
};

uint32_t recent_event_describe(struct recent_event *recent, const struct event *event, uint64_t position)
{
    *recent = (struct recent_event){.time = event->time,
                                    .position = position,
                                    .tid = event->tid,
                                    .likely_tid = NO_TID,
                                    .pid = event->pid,
                                    .file = event->file};
    struct kernel_sample sample;
    if (decode_kernel_sample(event, &sample)) {
        recent->tid = sample.tid;
        recent->pid = sample.tid == IDLE_TID ? IDLE_PID : NO_PID;
        recent->address = sample.address;
        recent->is_sample = true;
        return sample.count;
    }
    const struct event_type *type = event->type;
    if (is_kernel_provider(type->provider) &&
        (type->provider != PROVIDER_KERNEL_PERF || type->id == PERF_COLLECTION_END)) {
        /* The header of a kernel event can name another thread than the one whose stack is taken. */
        struct thread_switch change;
        recent->needs_likely_tid = decode_thread_switch(event, &change);
        recent->likely_tid = recent->needs_likely_tid ? change.new_tid : event->tid;
        recent->tid = NO_TID;
        recent->pid = NO_PID;
    }
    return 0;
}

/* Of several events of one instant, the thread's own come before those that name no thread, and those that
 * have no stack yet before the others. Every processor has a thread 0, so there the address decides. 0 if the
 * stack cannot be the event's. */
static int score_owner(const struct recent_event *event, const struct stack_part *part)
{
    int score = 2 * (event->has_stack != part->ends_in_kernel);
    if (event->tid == part->tid)
        return score + (event->tid == IDLE_TID && part_starts_at_sample(part, event) ? 12 : 8);
    bool is_likely = event->likely_tid == part->tid;
    return event->tid == NO_TID && (is_likely || !event->needs_likely_tid) ? score + 4 + is_likely : 0;
}

/* How many of all the events that were added are at or before the time. */
static uint64_t count_up_to_time(const struct recent_events *recent, int64_t time)
{
    uint64_t low = recent_events_oldest(recent);
    uint64_t high = recent->count;
    for (uint64_t step = 2; high - low > step; step *= 4) { /* it is nearly always one of the last few */
        if (recent_event_at(recent, high - step)->time <= time)
            low = high - step;
        else
            high -= step;
    }
    size_t count;
    COUNT_LEADING(count, high - low, i, recent_event_at(recent, low + i)->time <= time);
    return low + count;
}

struct recent_event *recent_events_find_owner(const struct recent_events *recent, int64_t time,
                                              const struct stack_part *part)
{
    uint64_t position = count_up_to_time(recent, time);
    uint64_t first = max_u64(recent_events_oldest(recent), position - min_u64(position, MAX_EQUAL_TIMES));
    struct recent_event *best = NULL;
    int best_score = 0;
    while (position-- > first && recent_event_at(recent, position)->time == time) {
        int score = score_owner(recent_event_at(recent, position), part);
        if (score > best_score) {
            best = recent_event_at(recent, position);
            best_score = score;
        }
    }
    return best;
}
