#include "metrics/gc_pauses.h"

#include "decode/clr_activity.h"

enum {
    MAX_HELD_ENDS = 65536
};

enum {
    NOT_FOR_GC,
    ALREADY_ENDED,
};

struct pause_end {
    int64_t time;
    uint64_t order;
    uint64_t losses;
    uint32_t owner;
    uint32_t file;
    bool is_start;
};

void pause_finder_deinit(struct pause_finder *finder)
{
    vector_free(&finder->ends);
    id_map_deinit(&finder->passed_over);
}

static int compare_ends(const void *left, const void *right)
{
    const struct pause_end *a = left;
    const struct pause_end *b = right;
    return a->owner != b->owner ? COMPARE(a->owner, b->owner)
           : a->file != b->file ? COMPARE(a->file, b->file)
           : a->time != b->time ? COMPARE(a->time, b->time)
                                : COMPARE(a->order, b->order);
}

/* Equal counts rule out a loss between the two only if they were read in their order. */
static bool are_of_one_pause(const struct pause_end *start, const struct pause_end *end)
{
    return start->is_start && !end->is_start && start->owner == end->owner && start->file == end->file &&
           start->losses == end->losses && (start->losses == 0 || start->order < end->order);
}

/* Pairs or drops the ends that were read before `order`. */
static void settle(struct pause_finder *finder, uint64_t order)
{
    vector_sort(&finder->ends, compare_ends);
    struct pause_end *ends = finder->ends.items;
    size_t kept = 0;
    for (size_t i = 0; i < finder->ends.count; i++) {
        if (i + 1 < finder->ends.count && are_of_one_pause(&ends[i], &ends[i + 1]) &&
            min_u64(ends[i].order, ends[i + 1].order) < order) {
            finder->found(finder->context, ends[i].owner, (struct time_span){ends[i].time, ends[i + 1].time});
            i++;
        } else if (ends[i].order >= order) {
            ends[kept++] = ends[i];
        }
    }
    finder->ends.count = kept;
}

bool pause_finder_add(struct pause_finder *finder, const struct event *event, uint32_t owner, uint64_t losses)
{
    uint64_t thread = mix_bits(id_pair(owner, event->file)) + event->tid;
    bool is_start = event->type->id == CLR_SUSPEND_BEGIN;
    uint32_t reason = id_map_get(&finder->passed_over, thread);
    if (is_start && !is_suspension_for_gc(event))
        return id_map_put(&finder->passed_over, thread, NOT_FOR_GC);
    if (event->type->id == CLR_RESTART_BEGIN) {
        if (reason == NOT_FOR_GC)
            return true;
        if (!id_map_put(&finder->passed_over, thread, ALREADY_ENDED))
            return false;
    } else if (reason != NO_ID) {
        id_map_remove(&finder->passed_over, thread);
        if (!is_start)
            return true;
    }
    if (finder->ends.count == MAX_HELD_ENDS)
        settle(finder, finder->ends_read - MAX_HELD_ENDS / 2);
    struct pause_end end = {event->time, finder->ends_read++, losses, owner, event->file, is_start};
    return vector_push(&finder->ends, end);
}

void pause_finder_finish(struct pause_finder *finder)
{
    settle(finder, UINT64_MAX);
}
