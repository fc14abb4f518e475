#include "metrics/linux_states.h"

#include "decode/kernel_sampler_events.h"

enum {
    MAX_INTERVALS_PER_SAMPLE = 16, /* beyond that, samples were lost */
    FLAG_BITS = 8,
};

struct linux_thread {
    struct state_span span; /* that it is in, without an end */
    int64_t measured_until; /* of its running time */
    uint64_t unsampled_ns;
    bool is_alive;
    bool is_found_so; /* no switch has shown its state yet */
    bool is_summed;
};

void linux_states_deinit(struct linux_states *states)
{
    vector_free(&states->threads);
}

void linux_states_see(const struct event *event, struct event_tag *tag)
{
    struct sampler_event decoded;
    if (is_linux_switch(event->type) && decode_sampler_event(event, &decoded))
        *tag = (struct event_tag){(uint64_t)decoded.state << FLAG_BITS | decoded.flags, NO_ID, true, true};
    else if (is_thread_sample(event->type))
        tag->is_wanted = false;
}

/* Passes on the running time that no sample can stand for, beyond what it may keep. */
static bool pass_on_unsampled(struct linux_states *states, struct linux_thread *thread, uint64_t kept_ns)
{
    const struct state_stream *stream = states->stream;
    if (thread->unsampled_ns <= kept_ns)
        return true;
    struct work_sample work = {
        {thread->span.thread, ROOT_NODE, STACK_WHOLE, NO_ROUTE, 0, thread->unsampled_ns - kept_ns},
        max_i64(stream->span.from, min_i64(thread->measured_until, stream->span.until) - 1)};
    thread->unsampled_ns = kept_ns;
    return stream->sink.add_work(stream->sink.context, work);
}

static void measure_running(const struct linux_states *states, struct linux_thread *thread, int64_t until)
{
    thread->unsampled_ns += state_stream_measure(states->stream, thread->measured_until, until);
    thread->measured_until = max_i64(thread->measured_until, until);
}

/* The GC's, the finalizer's, the tiered compiler's and the diagnostic threads wait in the runtime itself. A
 * cut stack could go on in the program, unless the runtime was asked for that thread's stack and had none. */
static bool is_idle_in_runtime(const struct linux_states *states, const struct state_span *span)
{
    const struct stack_table *stacks = states->stream->rows.stacks;
    struct stack_role role = stack_role_of(states->stream->roles, span->node);
    return span->node != ROOT_NODE && !role.is_managed && !role.has_unnamed && role.site == ROOT_NODE &&
           (span->shape == STACK_WHOLE || span->began_before) &&
           timeline_process(stacks->timeline, stacks->threads.items[span->thread].process)->is_managed;
}

static bool end_span(struct linux_states *states, struct linux_thread *thread, int64_t time)
{
    struct state_span span = thread->span;
    span.end = time;
    if (span.state == STATE_RUNNING)
        measure_running(states, thread, time);
    if (span.state == STATE_BLOCKED && span.reason == WAIT_UNKNOWN && is_idle_in_runtime(states, &span))
        span.reason = WAIT_FOR_WORK;
    /* Unlike on Windows, the first wait is known from the start, so it counts like any other. */
    span.began_before = span.began_before && span.is_unfinished;
    return state_stream_add_span(states->stream, span);
}

static void begin_span(struct linux_thread *thread, uint32_t id, enum thread_state state, int64_t time)
{
    thread->span = state_span_of(id, state, time, time);
    thread->measured_until = time;
    thread->is_alive = true;
    thread->is_found_so = false;
}

static void change_state(struct linux_thread *thread, enum thread_state state)
{
    bool began_before = thread->span.began_before;
    begin_span(thread, thread->span.thread, state, thread->span.start);
    thread->span.began_before = began_before;
}

/* A running thread ran until it was last sampled. What came after is not known. */
static bool mark_unknown(struct linux_states *states, struct linux_thread *thread)
{
    int64_t known_until = thread->span.state == STATE_RUNNING ? thread->measured_until : thread->span.start;
    if (!end_span(states, thread, known_until))
        return false;
    begin_span(thread, thread->span.thread, STATE_BLOCKED, known_until);
    thread->span.reason = WAIT_NOT_RECORDED;
    return true;
}

static bool end_life(struct linux_states *states, struct linux_thread *thread, int64_t time,
                     bool is_unfinished)
{
    thread->span.is_unfinished = is_unfinished;
    thread->is_alive = false;
    return end_span(states, thread, time) && pass_on_unsampled(states, thread, 0);
}

/* Ends the thread's span, once it is clear what it was. */
static bool leave_state(struct linux_states *states, struct linux_thread *thread, enum thread_state next,
                        unsigned flags, int64_t time)
{
    bool was_running = thread->span.state == STATE_RUNNING;
    bool disagrees = was_running == (next == STATE_RUNNING) && !(flags & SAMPLER_SUMMED);
    if (disagrees && thread->is_found_so && !(flags & SAMPLER_FOUND_SO))
        change_state(thread, was_running ? STATE_READY : STATE_RUNNING);
    else if ((flags & (SAMPLER_AFTER_LOSS | SAMPLER_FOUND_SO) || (disagrees && !thread->is_summed)) &&
             !mark_unknown(states, thread))
        return false;
    return end_span(states, thread, time);
}

static void describe_wait(const struct linux_states *states, struct state_span *span)
{
    const struct state_span *reported = runtime_wait_of(states->runtime_waits, span->thread);
    if (!reported)
        return;
    span->reason = reported->reason;
    span->waker = reported->waker;
    span->waker_holds_lock = reported->waker_holds_lock;
    if (span->node == ROOT_NODE)
        span->node = reported->node;
}

static bool take_switch(struct linux_states *states, struct linux_thread *thread, struct profile_row row,
                        uint64_t told, int64_t time)
{
    static const enum thread_state by_switch[] = {
        [SWITCH_RUNNING] = STATE_RUNNING, [SWITCH_READY] = STATE_READY, [SWITCH_BLOCKED] = STATE_BLOCKED};
    unsigned flags = told % (1U << FLAG_BITS);
    enum switch_state switched = (enum switch_state)(told >> FLAG_BITS);
    if (switched >= SWITCH_EXITED)
        return !thread->is_alive || end_life(states, thread, time, switched == SWITCH_UNOBSERVED);
    enum thread_state state = by_switch[switched];
    bool goes_on = thread->is_alive && thread->span.state == state;
    if (flags & SAMPLER_STACK_ONLY || (goes_on && flags & SAMPLER_FOUND_SO)) {
        if (goes_on && state != STATE_RUNNING && row.node != ROOT_NODE) {
            thread->span.node = row.node;
            thread->span.shape = (uint8_t)row.shape;
        }
        return true;
    }
    bool was_alive = thread->is_alive;
    if (was_alive && !leave_state(states, thread, state, flags, time))
        return false;
    begin_span(thread, row.thread, state, time);
    thread->is_found_so = flags & SAMPLER_FOUND_SO;
    thread->is_summed = flags & SAMPLER_SUMMED;
    thread->span.began_before = thread->is_found_so && !was_alive;
    /* A sum is of many waits, which need not have been in the request that the thread is in now. */
    thread->span.route = thread->is_summed ? NO_ROUTE : row.route;
    if (state != STATE_RUNNING) {
        thread->span.node = row.node;
        thread->span.shape = (uint8_t)row.shape;
    }
    /* A sum has no time of its own to compare with that of the runtime's wait. */
    if (state == STATE_BLOCKED && !thread->is_summed)
        describe_wait(states, &thread->span);
    return true;
}

static bool take_sample(struct linux_states *states, struct linux_thread *thread, struct profile_row row,
                        const struct stacked_event *sample)
{
    const struct state_stream *stream = states->stream;
    if (thread->is_alive && thread->is_found_so) {
        change_state(thread, STATE_RUNNING);
    } else if (!thread->is_alive || thread->span.state != STATE_RUNNING) {
        if (thread->is_alive && !(mark_unknown(states, thread) && end_span(states, thread, sample->time)))
            return false;
        begin_span(thread, row.thread, STATE_RUNNING, sample->time);
    }
    measure_running(states, thread, sample->time);
    if (!span_contains(stream->span, sample->time) || thread->unsampled_ns == 0)
        return true;
    if (!pass_on_unsampled(states, thread,
                           MAX_INTERVALS_PER_SAMPLE * max_u64(sample->weight_ns, DEFAULT_SAMPLE_INTERVAL_NS)))
        return false;
    row.weight = thread->unsampled_ns;
    thread->unsampled_ns = 0;
    return stream->sink.add_work(stream->sink.context, (struct work_sample){row, sample->time});
}

bool linux_states_take(struct linux_states *states, struct event_tag tag, const struct stacked_event *event)
{
    struct profile_row row;
    if (!state_stream_resolve(states->stream, event, &row))
        return false;
    if (row.count == 0)
        return true;
    while (states->threads.count <= row.thread)
        if (!vector_push(&states->threads, (struct linux_thread){0}))
            return false;
    struct linux_thread *thread = &states->threads.items[row.thread];
    return event->sample == CPU_SAMPLE ? take_sample(states, thread, row, event)
                                       : take_switch(states, thread, row, tag.amount, event->time);
}

bool linux_states_finish(struct linux_states *states)
{
    const struct stack_table *stacks = states->stream->rows.stacks;
    for (size_t i = 0; i < states->threads.count; i++) {
        int64_t exit_time =
            process_end_time(timeline_process(stacks->timeline, stacks->threads.items[i].process));
        int64_t end = min_i64(recording_end(states->stream->evidence->recording), exit_time);
        if (states->threads.items[i].is_alive && !end_life(states, &states->threads.items[i], end, true))
            return false;
    }
    return true;
}
