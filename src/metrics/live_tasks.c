#include "metrics/live_tasks.h"

enum {
    MAX_CALLS_TO_STARTER = 64
};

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

static int64_t ticks_within(const struct live_tasks *live, int64_t from, int64_t until)
{
    struct time_span inside = span_intersection(live->span, (struct time_span){from, until});
    return inside.from < inside.until ? inside.until - inside.from : 0;
}

void live_tasks_measure(struct live_tasks *live, uint32_t await, int64_t time)
{
    struct live_await *measured = &live->awaits.items[await];
    if (measured->suspended_inside == 0)
        measured->own_ticks += ticks_within(live, measured->own_since, time);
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

/* Whether the method that started the task has this await, or one that this is nested in. */
static bool is_awaited_by_starter(const struct live_tasks *live, const struct live_task *task,
                                  const struct live_await *await)
{
    for (int calls = 0; calls < MAX_CALLS_TO_STARTER && await->route == task->starter_route; calls++) {
        if (await->awaiting == task->starter)
            return true;
        const struct live_task *awaiting = live_tasks_find(live, await->awaiting);
        if (!awaiting || !is_nested(live, awaiting))
            return false;
        await = &live->awaits.items[awaiting->outer_await];
    }
    return false;
}

void live_tasks_credit_ender(struct live_tasks *live, const struct live_task *task, uint32_t await,
                             int64_t time)
{
    struct live_await *ended = &live->awaits.items[await];
    if (task->starter == 0 || is_nested(live, task) || !is_awaited_by_starter(live, task, ended))
        return;
    /* The task's awaits are not kept, so this is the least that they can have shared with this one. */
    int64_t shared =
        max_i64(task->suspended_ticks - ticks_within(live, task->suspended_since, ended->start),
                ticks_within(live, max_i64(task->last_await.from, ended->start), task->last_await.until));
    live_tasks_measure(live, await, time);
    ended->own_ticks = min_i64(ended->own_ticks, max_i64(ticks_within(live, ended->start, time) - shared, 0));
}

bool live_tasks_end_await(struct live_tasks *live, uint32_t await, int64_t time)
{
    struct live_await *ended = &live->awaits.items[await];
    struct live_task *awaiting = live_tasks_find(live, ended->awaiting);
    if (awaiting && awaiting->own_await == await) {
        awaiting->own_await = NO_ID;
        if (awaiting->suspended_ticks == 0)
            awaiting->suspended_since = ended->start;
        awaiting->suspended_ticks = (int64_t)min_u64((uint64_t)awaiting->suspended_ticks +
                                                         (uint64_t)ticks_within(live, ended->start, time),
                                                     INT64_MAX);
        awaiting->last_await = (struct time_span){ended->start, time};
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
