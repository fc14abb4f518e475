#include "ingest/lock_waits.h"

#include "ingest/clr_costs.h"

enum {
    MAX_UNREPORTED_NS = 10000000 /* between the two events, beyond the duration that the second tells */
};

struct lock_wait {
    struct profile_row row;
    uint64_t thread_key;
    int64_t start;
    uint64_t nanoseconds;
    bool is_open;
    bool is_measured;
    bool awaits_row;
    bool is_selected;
};

void lock_waits_deinit(struct lock_waits *table)
{
    vector_free(&table->waits);
    vector_free(&table->free_ids);
    id_map_deinit(&table->last_by_thread);
}

static bool pass_on_if_whole(struct lock_waits *table, uint32_t id)
{
    struct lock_wait *wait = &table->waits.items[id];
    if (wait->is_open || wait->awaits_row)
        return true;
    wait->row.weight = wait->nanoseconds;
    table->profile->unfinished_waits += wait->is_selected && !wait->is_measured;
    return vector_push(&table->free_ids, id) &&
           (!wait->is_selected || !wait->is_measured || profile_add(table->profile, wait->row, wait->start));
}

static bool close_wait(struct lock_waits *table, uint32_t id)
{
    table->waits.items[id].is_open = false;
    return pass_on_if_whole(table, id);
}

/* The id of a thread's last wait may have gone to another thread since. */
static uint32_t find_open(const struct lock_waits *table, uint64_t key)
{
    uint32_t id = id_map_get(&table->last_by_thread, key);
    return id != NO_ID && table->waits.items[id].is_open && table->waits.items[id].thread_key == key ? id
                                                                                                     : NO_ID;
}

uint32_t lock_waits_start(struct lock_waits *table, uint32_t thread, const struct event *event)
{
    uint64_t key = id_pair(event->file, thread);
    uint32_t earlier = find_open(table, key);
    if (earlier != NO_ID && !close_wait(table, earlier))
        return NO_ID;
    if (table->free_ids.count == 0 && !(vector_push(&table->free_ids, (uint32_t)table->waits.count) &&
                                        vector_push(&table->waits, (struct lock_wait){0})))
        return NO_ID;
    uint32_t id = table->free_ids.items[--table->free_ids.count];
    table->waits.items[id] =
        (struct lock_wait){.thread_key = key, .start = event->time, .is_open = true, .awaits_row = true};
    return id_map_put(&table->last_by_thread, key, id) ? id : NO_ID;
}

bool lock_waits_set_row(struct lock_waits *table, uint32_t id, const struct profile_row *row)
{
    struct lock_wait *wait = &table->waits.items[id];
    wait->awaits_row = false;
    wait->is_selected = row != NULL;
    if (row)
        wait->row = *row;
    return pass_on_if_whole(table, id);
}

bool lock_waits_stop(struct lock_waits *table, uint32_t thread, const struct event *event, uint64_t *lone_ns)
{
    uint32_t id = find_open(table, id_pair(event->file, thread));
    *lone_ns = 0;
    bool tells_duration = decode_clr_wait_ns(event, lone_ns);
    if (id == NO_ID)
        return true;
    struct lock_wait *wait = &table->waits.items[id];
    uint64_t passed_ns = clock_nanoseconds(&table->recording->clock, event->time - wait->start);
    wait->nanoseconds = tells_duration ? *lone_ns : passed_ns;
    /* Where events were lost, this can be the stop of a later wait, with another stack. */
    wait->is_measured = !recording_file_has_gaps(&table->recording->files.items[event->file]) ||
                        (tells_duration && passed_ns <= *lone_ns + MAX_UNREPORTED_NS);
    if (wait->is_measured)
        *lone_ns = 0;
    return close_wait(table, id);
}

void lock_waits_finish(struct lock_waits *table)
{
    for (size_t i = 0; i < table->waits.count; i++)
        table->profile->unfinished_waits +=
            table->waits.items[i].is_open && table->waits.items[i].is_selected;
}
