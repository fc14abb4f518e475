#include "model/wait_chain.h"

bool find_main_activity(const struct thread_times *times, uint32_t thread, struct time_span time,
                        struct state_span *doing, uint64_t *ns)
{
    struct thread_activity activity;
    if (!thread_history_sum_up(&times->history, thread, time, &activity))
        return false;
    double active = activity.ticks[STATE_RUNNING] + activity.ticks[STATE_READY];
    double ticks;
    if (activity.ticks[STATE_BLOCKED] <= active || span_is_empty(&activity.wait)) {
        enum thread_state state =
            activity.ticks[STATE_READY] > activity.ticks[STATE_RUNNING] ? STATE_READY : STATE_RUNNING;
        *doing = state_span_of(thread, state, time.from, time.until);
        doing->node = activity.work_node;
        ticks = activity.ticks[state];
    } else if (2 * activity.disk_ticks >= activity.ticks[STATE_BLOCKED] &&
               !span_is_empty(&activity.disk_wait)) {
        *doing = activity.disk_wait;
        ticks = activity.disk_ticks;
    } else {
        *doing = activity.wait;
        ticks = (double)(min_i64(doing->end, time.until) - max_i64(doing->start, time.from));
    }
    *ns = thread_times_ns(times, ticks);
    return true;
}

static bool waits_for_held_lock(const struct state_span *span)
{
    return span->state == STATE_BLOCKED && span->is_unfinished && span->waker_holds_lock &&
           span->waker != NO_ID;
}

static bool has_thread(const struct wait_chain *chain, size_t count, uint32_t thread)
{
    for (size_t i = 0; i < count; i++)
        if (chain->links[i].thread == thread)
            return true;
    return false;
}

bool wait_chain_follow(struct wait_chain *chain, const struct thread_times *times,
                       const struct state_span *wait)
{
    *chain = (struct wait_chain){0};
    struct time_span time = {wait->start, wait->end};
    bool are_all_held = true;
    for (const struct state_span *at = wait;
         at->state == STATE_BLOCKED && at->waker != NO_ID && chain->count < MAX_CHAIN_LINKS;) {
        are_all_held &= waits_for_held_lock(at);
        bool is_repeated = at->waker == wait->thread || has_thread(chain, chain->count, at->waker);
        if (is_repeated && !are_all_held)
            break;
        struct chain_link *link = &chain->links[chain->count++];
        *link = (struct chain_link){
            .thread = at->waker, .holds_lock = at->waker_holds_lock, .waker_node = at->waker_node};
        chain->is_deadlock = is_repeated;
        const struct thread_totals *totals = thread_times_of(times, link->thread);
        if (is_repeated || !totals)
            break;
        /* A holder that ends up waiting for a lock itself is why this wait never ends, however late it began.
         */
        if (are_all_held && waits_for_held_lock(&totals->current)) {
            link->doing = totals->current;
            link->ns = span_ns(times, &link->doing);
        } else if (!find_main_activity(times, link->thread, time, &link->doing, &link->ns)) {
            return false;
        }
        at = &link->doing;
        time = span_intersection(time, (struct time_span){at->start, at->end});
    }
    return true;
}

bool visit_deadlocks(const struct thread_times *times,
                     bool (*visit)(void *context, const struct state_span *wait), void *context)
{
    const struct thread_totals *threads = times->threads.items;
    uint32_t *reached_from = allocate_zeroed(times->threads.count, sizeof *reached_from);
    bool ok = reached_from != NULL;
    for (uint32_t first = 0; ok && first < times->threads.count; first++) {
        uint32_t at = first;
        while (threads[first].is_selected && at < times->threads.count && !reached_from[at] &&
               waits_for_held_lock(&threads[at].current)) {
            reached_from[at] = first + 1;
            at = threads[at].current.waker;
        }
        if (at < times->threads.count && reached_from[at] == first + 1)
            ok = visit(context, &threads[at].current);
    }
    free(reached_from);
    return ok;
}
