#include "metrics/live_tasks.h"

void live_tasks_deinit(struct live_tasks *live)
{
    vector_free(&live->tasks);
    vector_free(&live->free_tasks);
    id_map_deinit(&live->task_by_key);
    vector_free(&live->awaits);
    vector_free(&live->free_awaits);
    id_map_deinit(&live->await_by_awaited);
}

struct live_task *live_tasks_find(const struct live_tasks *live, uint64_t key)
{
    uint32_t index = key ? id_map_get(&live->task_by_key, key) : NO_ID;
    return index == NO_ID ? NULL : &live->tasks.items[index];
}

struct live_task *live_tasks_add(struct live_tasks *live, uint64_t key)
{
    if (live->free_tasks.count == 0 && !(vector_push(&live->free_tasks, (uint32_t)live->tasks.count) &&
                                         vector_push(&live->tasks, (struct live_task){0})))
        return NULL;
    uint32_t index = live->free_tasks.items[--live->free_tasks.count];
    live->tasks.items[index] = (struct live_task){.key = key, .own_await = NO_ID, .outer_await = NO_ID};
    return id_map_put(&live->task_by_key, key, index) ? &live->tasks.items[index] : NULL;
}

bool live_tasks_remove(struct live_tasks *live, struct live_task *task)
{
    id_map_remove(&live->task_by_key, task->key);
    return vector_push(&live->free_tasks, (uint32_t)(task - live->tasks.items));
}

void live_tasks_measure(struct live_tasks *live, uint32_t await, int64_t time)
{
    struct live_await *measured = &live->awaits.items[await];
    struct time_span own = span_intersection(live->span, (struct time_span){measured->own_since, time});
    if (measured->suspended_inside == 0 && own.from < own.until)
        measured->own_ticks += own.until - own.from;
    measured->own_since = max_i64(measured->own_since, time);
}

static bool is_nested(const struct live_tasks *live, const struct live_task *task)
{
    return task->outer_await != NO_ID && live->awaits.items[task->outer_await].serial == task->outer_serial;
}

static void tell_outer_await(struct live_tasks *live, const struct live_task *task, bool is_suspended,
                             int64_t time)
{
    if (!is_nested(live, task))
        return;
    live_tasks_measure(live, task->outer_await, time);
    uint32_t *suspended = &live->awaits.items[task->outer_await].suspended_inside;
    *suspended = is_suspended ? *suspended + 1 : *suspended - 1;
}

uint32_t live_tasks_begin_await(struct live_tasks *live, struct live_await await)
{
    if (live->free_awaits.count == 0 && !(vector_push(&live->free_awaits, (uint32_t)live->awaits.count) &&
                                          vector_push(&live->awaits, (struct live_await){0})))
        return NO_ID;
    uint32_t index = live->free_awaits.items[--live->free_awaits.count];
    await.serial = ++live->await_count;
    await.own_since = await.start;
    await.next = id_map_get(&live->await_by_awaited, await.awaited);
    await.previous = NO_ID;
    live->awaits.items[index] = await;
    if (await.next != NO_ID)
        live->awaits.items[await.next].previous = index;
    struct live_task *awaiting = live_tasks_find(live, await.awaiting);
    if (awaiting) {
        awaiting->own_await = index;
        tell_outer_await(live, awaiting, true, await.start);
    }
    return id_map_put(&live->await_by_awaited, await.awaited, index) ? index : NO_ID;
}

void live_tasks_nest(struct live_tasks *live, struct live_task *task, uint32_t await)
{
    if (is_nested(live, task) || task->own_await == await)
        return;
    task->outer_await = await;
    task->outer_serial = live->awaits.items[await].serial;
    if (task->own_await != NO_ID)
        tell_outer_await(live, task, true,
                         max_i64(live->awaits.items[await].start, live->awaits.items[task->own_await].start));
}

bool live_tasks_end_await(struct live_tasks *live, uint32_t await, int64_t time)
{
    struct live_await *ended = &live->awaits.items[await];
    struct live_task *awaiting = live_tasks_find(live, ended->awaiting);
    if (awaiting && awaiting->own_await == await) {
        awaiting->own_await = NO_ID;
        tell_outer_await(live, awaiting, false, time);
    }
    ended->serial = 0;
    if (ended->next != NO_ID)
        live->awaits.items[ended->next].previous = ended->previous;
    if (ended->previous != NO_ID)
        live->awaits.items[ended->previous].next = ended->next;
    else if (ended->next == NO_ID)
        id_map_remove(&live->await_by_awaited, ended->awaited);
    else if (!id_map_put(&live->await_by_awaited, ended->awaited, ended->next))
        return false;
    return vector_push(&live->free_awaits, await);
}
