#include "model/thread_history.h"

#include "base/search.h"

enum {
    FEWEST_ENTRIES_OF_LIMIT = 1 << 17,
    MAX_SLICE_BITS = 62,
};

void thread_history_deinit(struct thread_history *history)
{
    vector_free(&history->entries);
    vector_free(&history->last_by_thread);
    id_map_deinit(&history->by_slice);
}

static int64_t length_of(const struct state_span *span)
{
    return span->end - span->start;
}

static void merge(struct history_entry *sum, const struct history_entry *entry)
{
    sum->time = (struct time_span){min_i64(sum->time.from, entry->time.from),
                                   max_i64(sum->time.until, entry->time.until)};
    for (int state = 0; state < STATE_COUNT; state++)
        sum->ticks[state] += entry->ticks[state];
    sum->disk_ticks += entry->disk_ticks;
    if (length_of(&entry->wait) > length_of(&sum->wait))
        sum->wait = entry->wait;
    /* A stack that has more than half of the time is left over when unlike ones cancel out. */
    if (entry->work_node == sum->work_node) {
        sum->work_lead += entry->work_lead;
    } else if (entry->work_lead > sum->work_lead) {
        sum->work_lead = entry->work_lead - sum->work_lead;
        sum->work_node = entry->work_node;
    } else {
        sum->work_lead -= entry->work_lead;
    }
}

static bool is_of_slice(const struct thread_history *history, uint32_t index, uint64_t slice)
{
    return index != NO_ID &&
           (uint64_t)history->entries.items[index].time.from >> history->slice_bits == slice;
}

/* Uses the place after the last entry, which must exist. */
static bool insert(struct thread_history *history, const struct history_entry *entry)
{
    uint64_t slice = (uint64_t)entry->time.from >> history->slice_bits;
    if (history->slice_bits > 0 &&
        (uint64_t)(entry->time.until - entry->time.from) >> history->slice_bits == 0) {
        while (history->last_by_thread.count <= entry->wait.thread)
            if (!vector_push(&history->last_by_thread, NO_ID))
                return false;
        uint32_t *index = &history->last_by_thread.items[entry->wait.thread];
        uint64_t key = id_pair(entry->wait.thread, (uint32_t)slice);
        if (!is_of_slice(history, *index, slice))
            *index = id_map_get(&history->by_slice, key);
        if (is_of_slice(history, *index, slice)) {
            merge(&history->entries.items[*index], entry);
            return true;
        }
        *index = (uint32_t)history->entries.count;
        if (!id_map_put(&history->by_slice, key, *index))
            return false;
    }
    history->entries.items[history->entries.count++] = *entry;
    return true;
}

/* Only entries that are shorter than a slice can merge, so finer slices than these would free too little. */
static unsigned fewest_useful_bits(const struct thread_history *history)
{
    size_t by_bits[65] = {0};
    for (const struct history_entry *entry = history->entries.items; entry < vector_end(&history->entries);
         entry++)
        by_bits[bit_width((uint64_t)(entry->time.until - entry->time.from))]++;
    unsigned bits = 0;
    for (size_t longer = history->entries.count - by_bits[0]; longer > history->limit / 2;)
        longer -= by_bits[++bits];
    return bits;
}

static bool coarsen(struct thread_history *history)
{
    unsigned useful_bits = (unsigned)min_u64(fewest_useful_bits(history), MAX_SLICE_BITS);
    while (history->slice_bits + 2 < useful_bits)
        history->slice_bits += 2;
    while (history->entries.count > history->limit / 2 && history->slice_bits < MAX_SLICE_BITS) {
        size_t count = history->entries.count;
        history->slice_bits += 2;
        history->entries.count = history->last_by_thread.count = 0;
        id_map_clear(&history->by_slice);
        for (size_t i = 0; i < count; i++) {
            struct history_entry entry = history->entries.items[i];
            if (!insert(history, &entry))
                return false;
        }
    }
    /* Each thread needs an entry. */
    history->limit = (size_t)max_u64(history->limit, 2 * history->entries.count);
    return true;
}

static bool add(struct thread_history *history, const struct history_entry *entry)
{
    history->limit = (size_t)max_u64(history->limit, FEWEST_ENTRIES_OF_LIMIT);
    return (history->entries.count < history->limit || coarsen(history)) &&
           vector_reserve(&history->entries, history->entries.count + 1) && insert(history, entry);
}

bool thread_history_add_span(struct thread_history *history, const struct state_span *span)
{
    struct history_entry entry = {.time = {span->start, span->end}, .wait = *span, .work_node = ROOT_NODE};
    entry.ticks[span->state] = (uint64_t)length_of(span);
    entry.disk_ticks = waits_for_disk(span) ? entry.ticks[STATE_BLOCKED] : 0;
    if (span->state != STATE_BLOCKED)
        entry.wait.end = span->start;
    if (span->state == STATE_RUNNING && span->node != ROOT_NODE) {
        entry.work_node = span->node;
        entry.work_lead = entry.ticks[STATE_RUNNING];
    }
    return add(history, &entry);
}

bool thread_history_add_work(struct thread_history *history, struct work_sample work)
{
    return work.row.node == ROOT_NODE ||
           add(history, &(struct history_entry){.time = {work.time, work.time + 1},
                                                .wait = state_span_of(work.row.thread, STATE_RUNNING, 0, 0),
                                                .work_lead = work.row.weight,
                                                .work_node = work.row.node});
}

static int compare_entries(const void *left, const void *right)
{
    const struct history_entry *a = left;
    const struct history_entry *b = right;
    return a->wait.thread != b->wait.thread ? COMPARE(a->wait.thread, b->wait.thread)
           : a->time.from != b->time.from   ? COMPARE(a->time.from, b->time.from)
           : a->time.until != b->time.until ? COMPARE(a->time.until, b->time.until)
                                            : COMPARE(a->work_node, b->work_node);
}

void thread_history_seal(struct thread_history *history)
{
    id_map_deinit(&history->by_slice);
    vector_sort(&history->entries, compare_entries);
}

const struct history_entry *thread_history_entries(const struct thread_history *history, uint32_t thread,
                                                   size_t *count)
{
    const struct history_entry *entries = history->entries.items;
    size_t first;
    size_t end;
    COUNT_LEADING(first, history->entries.count, i, entries[i].wait.thread < thread);
    COUNT_LEADING(end, history->entries.count, i, entries[i].wait.thread <= thread);
    *count = end - first;
    return *count > 0 ? entries + first : NULL;
}

static int64_t overlap(struct time_span time, int64_t start, int64_t end)
{
    return max_i64(0, min_i64(time.until, end) - max_i64(time.from, start));
}

static void keep_if_longer(struct state_span *kept, const struct state_span *wait, struct time_span time)
{
    if (overlap(time, wait->start, wait->end) > overlap(time, kept->start, kept->end))
        *kept = *wait;
}

bool thread_history_sum_up(const struct thread_history *history, uint32_t thread, struct time_span time,
                           struct thread_activity *activity)
{
    struct state_span none = state_span_of(thread, STATE_BLOCKED, 0, 0);
    *activity = (struct thread_activity){.wait = none, .disk_wait = none, .work_node = ROOT_NODE};
    struct id_map index_by_node = {0};
    VECTOR(double) work = {0};
    double most_work = 0;
    size_t count;
    const struct history_entry *entries = thread_history_entries(history, thread, &count);
    bool ok = true;
    for (size_t i = 0; ok && i < count && entries[i].time.from < time.until; i++) {
        const struct history_entry *entry = &entries[i];
        double share = (double)overlap(time, entry->time.from, entry->time.until) /
                       (double)(entry->time.until - entry->time.from);
        if (share == 0)
            continue;
        for (int state = 0; state < STATE_COUNT; state++)
            activity->ticks[state] += share * (double)entry->ticks[state];
        activity->disk_ticks += share * (double)entry->disk_ticks;
        keep_if_longer(&activity->wait, &entry->wait, time);
        if (waits_for_disk(&entry->wait))
            keep_if_longer(&activity->disk_wait, &entry->wait, time);
        if (entry->work_node == ROOT_NODE)
            continue;
        uint32_t index = id_map_get(&index_by_node, entry->work_node);
        if (index == NO_ID) {
            index = (uint32_t)work.count;
            ok = id_map_put(&index_by_node, entry->work_node, index) && vector_push(&work, 0);
        }
        if (ok && (work.items[index] += share * (double)entry->work_lead) > most_work) {
            most_work = work.items[index];
            activity->work_node = entry->work_node;
        }
    }
    id_map_deinit(&index_by_node);
    vector_free(&work);
    return ok;
}
