#include "model/thread_times.h"

void thread_times_deinit(struct thread_times *times)
{
    stack_roles_deinit(&times->roles);
    vector_free(&times->threads);
    wait_groups_deinit(&times->groups);
    thread_history_deinit(&times->history);
}

uint64_t thread_times_ns(const struct thread_times *times, double ticks)
{
    double ns = ticks * times->ns_per_tick + 0.5;
    return ns < 0x1p62 ? (uint64_t)ns : (uint64_t)1 << 62;
}

bool thread_times_add_span(struct thread_times *times, const struct state_span *span, bool lists_wait)
{
    struct thread_totals *totals = &times->threads.items[span->thread];
    uint64_t ns = span_ns(times, span);
    bool is_idle = span->state == STATE_BLOCKED && span->reason == WAIT_FOR_WORK;
    bool is_first = totals->life.from == totals->life.until;
    if (times->instant == INT64_MAX ? is_first || span->end > totals->life.until
                                    : span->start <= times->instant && times->instant < span->end)
        totals->current = *span;
    if (!is_before_first_switch(span, times->source)) {
        totals->life = (struct time_span){is_first ? span->start : min_i64(totals->life.from, span->start),
                                          max_i64(totals->life.until, span->end)};
        totals->ns[span->state] = add_saturating(totals->ns[span->state], ns);
        totals->idle_ns = add_saturating(totals->idle_ns, is_idle ? ns : 0);
        totals->unseen_idle_ns =
            add_saturating(totals->unseen_idle_ns, is_idle && is_never_seen(span) ? ns : 0);
    }
    return thread_history_add_span(&times->history, span) &&
           (span->state != STATE_BLOCKED || is_idle || !totals->is_selected || !lists_wait ||
            wait_groups_add(&times->groups, times->roles.stacks, span, ns));
}
