#include "metrics/doubtful_runs.h"

#include "base/hash.h"
#include "decode/task_events.h"

struct search {
    struct doubtful_runs *doubtful;
    const struct recording *recording;
    struct id_map stamps; /* of the latest run of each task on each thread, until it is confirmed */
};

static uint64_t key_of(const struct event *event, uint32_t task, bool is_end_of_await)
{
    uint64_t parts[] = {id_pair(event->pid, task), event->tid, is_end_of_await};
    return XXH3_64bits(parts, sizeof parts);
}

/* It tells the runs of one key apart, and is never NO_ID. */
static uint32_t stamp_of(const struct event *event)
{
    return (uint32_t)event->time & INT32_MAX;
}

static void confirm(struct search *search, uint64_t key)
{
    id_map_remove(&search->doubtful->runs, key + id_map_get(&search->stamps, key));
    id_map_remove(&search->stamps, key);
}

static bool visit(void *context, const struct event *event)
{
    struct search *search = context;
    struct task_event decoded;
    if (!decode_task_event(event, &decoded) ||
        !file_lost_events(&search->recording->files.items[event->file]))
        return true;
    uint64_t key = key_of(event, decoded.step == AWAIT_BEGINS ? decoded.awaiting : decoded.task,
                          decoded.step == AWAIT_ENDS || decoded.step == AWAIT_RETURNS);
    if (decoded.step == TASK_RUNS || decoded.step == AWAIT_ENDS)
        return id_map_put(&search->stamps, key, stamp_of(event)) &&
               id_map_put(&search->doubtful->runs, key + stamp_of(event), 0);
    if (decoded.step == AWAIT_BEGINS || decoded.step == AWAIT_RETURNS || decoded.step == TASK_COMPLETED)
        confirm(search, key);
    return true;
}

bool doubtful_runs_find(struct doubtful_runs *doubtful, struct recording *recording, struct error *error)
{
    bool has_losses = false;
    for (size_t i = 0; i < recording->files.count; i++)
        has_losses |= file_lost_events(&recording->files.items[i]);
    struct search search = {doubtful, recording, {0}};
    bool ok = !has_losses || recording_read(recording, (struct read_options){0}, visit, &search, error);
    id_map_deinit(&search.stamps);
    return ok;
}

void doubtful_runs_deinit(struct doubtful_runs *doubtful)
{
    id_map_deinit(&doubtful->runs);
}

bool is_doubtful_run(const struct doubtful_runs *doubtful, const struct event *event, uint32_t task,
                     bool is_end_of_await)
{
    return doubtful->runs.count > 0 &&
           id_map_get(&doubtful->runs, key_of(event, task, is_end_of_await) + stamp_of(event)) != NO_ID;
}
