#include "collect/switch_log.h"

enum {
    LONGEST_SUMMED_NS = 5000000, /* a longer state keeps its own time */
    MAX_SUMS = 32,
};

struct state_sum {
    struct logged_state what;
    int64_t ns;
};

static bool write_state(struct switch_log *log, const struct logged_thread *thread, struct logged_state state,
                        int64_t time)
{
    const struct event_type *type = state.stack == NO_ID ? &threadless_switch_type : &stacked_switch_type;
    encode_sampler_event(type, &(struct sampler_event){state.state, state.flags, 0, thread->own_tid},
                         &log->output->payload);
    return sampler_output_add(log->output, type, time, state.stack == NO_ID ? NO_TID : thread->own_tid,
                              state.stack == NO_ID ? (struct bytes){0}
                                                   : intern_bytes(&log->stacks, state.stack));
}

/* Running comes last, since a sample mostly follows. */
static bool write_sums(struct switch_log *log, struct logged_thread *thread, bool *ends_running)
{
    int64_t time = thread->since - thread->summed_ns;
    for (int state = SWITCH_BLOCKED; state >= SWITCH_RUNNING; state--)
        for (const struct state_sum *sum = thread->sums.items; sum < vector_end(&thread->sums); sum++) {
            if ((int)sum->what.state != state)
                continue;
            if (!write_state(log, thread, sum->what, time))
                return false;
            time += sum->ns;
            *ends_running = state == SWITCH_RUNNING;
        }
    thread->sums.count = 0;
    thread->summed_ns = 0;
    return true;
}

bool switch_log_flush(struct switch_log *log, struct logged_thread *thread)
{
    bool ends_running = false;
    bool was_held = thread->is_held;
    thread->is_held = false;
    return !was_held || (write_sums(log, thread, &ends_running) &&
                         ((ends_running && thread->current.state == SWITCH_RUNNING) ||
                          write_state(log, thread, thread->current, thread->since)));
}

bool switch_log_flush_sums(struct switch_log *log, struct logged_thread *thread)
{
    bool ends_running;
    return write_sums(log, thread, &ends_running);
}

static bool add_to_sums(struct logged_thread *thread, int64_t ns)
{
    struct logged_state what = thread->current;
    what.flags |= SAMPLER_SUMMED;
    thread->summed_ns += ns;
    for (struct state_sum *sum = thread->sums.items; sum < vector_end(&thread->sums); sum++)
        if (sum->what.state == what.state && sum->what.stack == what.stack) {
            sum->ns += ns;
            return true;
        }
    return vector_push(&thread->sums, (struct state_sum){what, ns});
}

bool switch_log_enter(struct switch_log *log, struct logged_thread *thread, struct logged_state state,
                      int64_t time)
{
    time = max_i64(time, thread->since);
    /* Two switches out, or in, show that one was lost. The reader must see that. */
    bool is_plain = state.state <= SWITCH_BLOCKED &&
                    !((state.flags | thread->current.flags) & SAMPLER_FOUND_SO) &&
                    (state.state == SWITCH_RUNNING) != (thread->current.state == SWITCH_RUNNING);
    bool is_summed = (log->is_storm || thread->sums.count > 0) && thread->is_held && is_plain &&
                     time - thread->since <= LONGEST_SUMMED_NS && thread->sums.count < MAX_SUMS;
    if (is_summed ? !add_to_sums(thread, time - thread->since) : !switch_log_flush(log, thread))
        return false;
    thread->current = state;
    thread->since = time;
    thread->is_held = true;
    /* A borrowed stack can still change. */
    return ((log->is_storm || state.flags & SAMPLER_STACK_BORROWED) && is_plain) ||
           switch_log_flush(log, thread);
}

bool switch_log_set_stack(struct switch_log *log, struct logged_thread *thread, uint32_t stack,
                          unsigned flags, int64_t time)
{
    thread->current.stack = stack;
    thread->current.flags = (thread->current.flags & SAMPLER_FOUND_SO) | flags;
    return thread->is_held ||
           write_state(log, thread,
                       (struct logged_state){thread->current.state, flags | SAMPLER_STACK_ONLY, stack}, time);
}
