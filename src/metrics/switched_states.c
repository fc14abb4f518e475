#include "metrics/switched_states.h"

#include "decode/kernel_events.h"
#include "decode/kernel_io_events.h"
#include "decode/wait_events.h"
#include "stacks/recent_events.h"

enum {
    MAX_PROCESSORS = 4096,
    MAX_INTERVALS_PER_SAMPLE = 16, /* beyond that, the sampler cannot have been running */
};

enum phase {
    PHASE_DEAD,
    PHASE_UNSEEN, /* alive, and no switch has shown yet whether it runs */
    PHASE_ON,
    PHASE_OFF,
};

struct switched_thread {
    uint32_t tid;
    uint32_t pid;
    uint32_t thread; /* in the stack table */
    uint32_t wait;   /* the one that it is in, or else its last one; NO_ID if it has none */
    uint32_t processor;
    enum phase phase;
    int64_t born;
    int64_t since;          /* the start of its phase */
    int64_t measured_until; /* of its running time */
    int64_t readied_at;     /* while it still was on its processor */
    uint64_t unsampled_ns;
    bool is_selected;
    bool is_in_twice; /* its last wait stands for the time between two switches in */
};

struct last_switch {
    int64_t time;
    uint32_t tid; /* that it put on the processor */
};

void switched_states_deinit(struct switched_states *states)
{
    pending_waits_deinit(&states->pending);
    vector_free(&states->threads);
    id_map_deinit(&states->thread_by_tid);
    vector_free(&states->by_processor);
    id_map_deinit(&states->thread_by_request);
}

static struct pending_wait *wait_of(struct switched_states *states, const struct switched_thread *thread)
{
    return thread->wait == NO_ID ? NULL : &states->pending.waits.items[thread->wait];
}

static bool release_wait(struct switched_states *states, struct switched_thread *thread)
{
    uint32_t id = thread->wait;
    thread->wait = NO_ID;
    return id == NO_ID || pending_waits_release(&states->pending, states->stream, id);
}

static struct pending_wait *open_wait(struct switched_states *states, struct switched_thread *thread,
                                      int64_t start, enum wait_reason reason)
{
    struct state_span span = state_span_of(thread->thread, STATE_BLOCKED, start, start);
    span.reason = (uint8_t)reason;
    if (release_wait(states, thread))
        thread->wait = pending_waits_open(&states->pending, span, thread->is_selected);
    return wait_of(states, thread);
}

/* Passes on the running time that no sample can stand for, beyond what it may keep. */
static bool pass_on_unsampled(struct switched_states *states, struct switched_thread *thread, int64_t time,
                              uint64_t kept_ns)
{
    const struct state_stream *stream = states->stream;
    if (thread->unsampled_ns <= kept_ns)
        return true;
    time = max_i64(stream->span.from, min_i64(time, stream->span.until - 1));
    struct work_sample work = {
        {thread->thread, ROOT_NODE, STACK_WHOLE, NO_ROUTE, 0, thread->unsampled_ns - kept_ns}, time};
    thread->unsampled_ns = kept_ns;
    return stream->sink.add_work(stream->sink.context, work);
}

static void measure_running(struct switched_states *states, struct switched_thread *thread, int64_t until)
{
    if (thread->is_selected)
        thread->unsampled_ns += state_stream_measure(states->stream, thread->measured_until, until);
    thread->measured_until = max_i64(thread->measured_until, until);
}

static bool add_running(struct switched_states *states, struct switched_thread *thread, int64_t start,
                        int64_t end)
{
    const struct evidence *evidence = states->stream->evidence;
    measure_running(states, thread, end);
    return !thread->is_selected ||
           (state_stream_add_span(states->stream, state_span_of(thread->thread, STATE_RUNNING, start, end)) &&
            (evidence->cpu_samples > 0 || pass_on_unsampled(states, thread, start, 0)));
}

/* The thread was running when it was last sampled. What came after is not known. */
static struct pending_wait *end_run_unseen(struct switched_states *states, struct switched_thread *thread,
                                           int64_t time)
{
    int64_t last_seen = thread->measured_until;
    struct pending_wait *wait = add_running(states, thread, thread->since, last_seen)
                                    ? open_wait(states, thread, last_seen, WAIT_NOT_RECORDED)
                                    : NULL;
    if (wait)
        wait->span.end = time;
    return wait;
}

/* Whether the processor has had a switch to another thread since that time. */
static bool has_run_another(const struct switched_states *states, uint32_t processor,
                            const struct switched_thread *thread, int64_t since)
{
    const struct last_switch *last =
        processor < states->by_processor.count ? &states->by_processor.items[processor] : NULL;
    return last && last->time > since && last->tid != thread->tid;
}

/* For a thread that shows itself running before any switch has put it on that processor. */
static void find_running(struct switched_states *states, struct switched_thread *thread, uint32_t processor)
{
    if (thread->phase != PHASE_UNSEEN || has_run_another(states, processor, thread, thread->since))
        return;
    wait_of(states, thread)->is_wanted = false;
    thread->phase = PHASE_ON;
    thread->processor = processor;
}

static bool end_life(struct switched_states *states, struct switched_thread *thread, int64_t time,
                     bool is_end_of_trace)
{
    time = max_i64(time, thread->measured_until);
    bool ok = true;
    if (thread->phase == PHASE_ON && has_run_another(states, thread->processor, thread, thread->since)) {
        ok = end_run_unseen(states, thread, time) != NULL;
    } else if (thread->phase == PHASE_ON) {
        ok = add_running(states, thread, thread->since, time);
    } else if (thread->phase != PHASE_DEAD) {
        struct state_span *span = &wait_of(states, thread)->span;
        const struct state_span *reported = runtime_wait_of(states->runtime_waits, thread->thread);
        span->end = max_i64(time, span->start);
        span->is_unfinished = is_end_of_trace;
        span->route = row_maker_route(&states->stream->rows, thread->thread, time);
        if (reported && span->node == ROOT_NODE)
            span->node = reported->node;
    }
    thread->phase = PHASE_DEAD;
    thread->since = time;
    return ok && release_wait(states, thread) && pass_on_unsampled(states, thread, thread->measured_until, 0);
}

static bool begin_life(struct switched_states *states, struct switched_thread *thread, uint32_t pid,
                       int64_t time, bool is_new)
{
    struct row_maker *rows = &states->stream->rows;
    *thread = (struct switched_thread){.tid = thread->tid,
                                       .pid = pid,
                                       .thread = row_maker_thread(rows, pid, thread->tid, time),
                                       .wait = NO_ID,
                                       .phase = is_new ? PHASE_OFF : PHASE_UNSEEN,
                                       .born = time,
                                       .since = time,
                                       .measured_until = time,
                                       .readied_at = INT64_MIN,
                                       .is_selected = row_maker_takes(rows, pid, thread->tid, time)};
    struct pending_wait *wait =
        thread->thread == NO_ID ? NULL : open_wait(states, thread, time, WAIT_UNKNOWN);
    if (wait)
        wait->span.began_before = !is_new;
    return wait != NULL;
}

static struct switched_thread *slot_of(struct switched_states *states, uint32_t tid)
{
    uint32_t index = id_map_get(&states->thread_by_tid, tid);
    if (index != NO_ID)
        return &states->threads.items[index];
    bool ok = id_map_put(&states->thread_by_tid, tid, (uint32_t)states->threads.count) &&
              vector_push(&states->threads, (struct switched_thread){.tid = tid, .wait = NO_ID});
    return ok ? vector_last(&states->threads) : NULL;
}

/* `*found` becomes NULL unless the thread is alive. A trace that was cut down to some processes has stray
 * switches of the others' threads, and no record of them. */
static bool find_thread(struct switched_states *states, uint64_t tid, int64_t time,
                        struct switched_thread **found)
{
    const struct thread_table *table = &states->stream->evidence->timeline->threads;
    uint32_t index = id_map_get(&states->thread_by_tid, tid);
    *found = index != NO_ID && states->threads.items[index].phase != PHASE_DEAD
                 ? &states->threads.items[index]
                 : NULL;
    /* A thread leaves its processor after the record of its exit. */
    if (!*found && index != NO_ID && states->threads.items[index].since == time)
        return true;
    uint32_t pid = NO_PID;
    if (*found || tid == IDLE_TID || tid > UINT32_MAX ||
        (table->records.count > 0 && !thread_table_find_life(table, tid, time, &pid)))
        return true;
    *found = slot_of(states, (uint32_t)tid);
    return *found && begin_life(states, *found, pid, time, false);
}

static bool see_thread_record(struct switched_states *states, const struct event *event,
                              const struct kernel_thread *record, struct event_tag *tag)
{
    uint32_t opcode = event->type->id;
    struct switched_thread *thread = slot_of(states, record->tid);
    if (!thread)
        return false;
    bool was_alive = thread->phase != PHASE_DEAD;
    bool is_same = was_alive && thread->pid == record->pid;
    if (opcode == KERNEL_END) {
        find_running(states, thread, event->processor);
        return !is_same || end_life(states, thread, event->time, false);
    }
    /* A switch of the same instant can have come first, and so can another session's record. */
    if (!is_same || (opcode == KERNEL_START && thread->born != event->time)) {
        bool was_never_seen =
            opcode == KERNEL_RUNDOWN_END && !was_alive && thread->born == 0 && states->by_processor.count > 0;
        if ((was_alive && !end_life(states, thread, event->time, false)) ||
            !begin_life(states, thread, record->pid, was_never_seen ? states->first_switch_time : event->time,
                        opcode == KERNEL_START))
            return false;
    }
    /* A rundown can have the stack of a thread that never wakes. */
    if (opcode != KERNEL_START && thread->phase != PHASE_ON && thread->is_selected) {
        *tag = (struct event_tag){TAG_RUNDOWN, thread->wait, true, true};
        wait_of(states, thread)->holders++;
    }
    return true;
}

static bool switch_out(struct switched_states *states, struct switched_thread *thread,
                       const struct event *event, const struct thread_switch *change)
{
    int64_t time = event->time;
    find_running(states, thread, event->processor);
    struct pending_wait *wait = wait_of(states, thread);
    /* It moved to another processor within one tick, and that one's switch was read first. */
    if (thread->phase == PHASE_ON && thread->is_in_twice && thread->since == time) {
        thread->is_in_twice = wait->is_wanted = false;
        thread->measured_until = wait->span.start;
        return add_running(states, thread, wait->span.start, time);
    }
    bool has_gaps = recording_file_has_gaps(&states->stream->evidence->recording->files.items[event->file]);
    bool ok = true;
    if (thread->phase != PHASE_ON) {
        wait->span.end = time;
        wait->span.reason = WAIT_NOT_RECORDED;
        wait->ready_at = INT64_MAX;
    } else if (has_gaps && (thread->processor != event->processor ||
                            has_run_another(states, event->processor, thread, thread->since))) {
        ok = end_run_unseen(states, thread, time) != NULL;
    } else {
        ok = add_running(states, thread, thread->since, time);
    }
    if (!ok || !(wait = open_wait(states, thread, time, change->old_reason)))
        return false;
    thread->phase = PHASE_OFF;
    thread->since = time;
    if (change->old_is_ready || thread->readied_at == time)
        wait->ready_at = time;
    const struct state_span *reported = runtime_wait_of(states->runtime_waits, thread->thread);
    if (reported && reported->reason == WAIT_LOCK &&
        (change->old_reason == WAIT_HANDLE || change->old_reason == WAIT_SLEEP)) {
        wait->span.reason = WAIT_LOCK;
        wait->span.waker = reported->waker;
        wait->span.waker_holds_lock = reported->waker_holds_lock;
    }
    return true;
}

static bool switch_in(struct switched_states *states, struct switched_thread *thread,
                      const struct event *event, struct event_tag *tag)
{
    thread->is_in_twice = thread->phase == PHASE_ON;
    struct pending_wait *wait =
        thread->is_in_twice ? end_run_unseen(states, thread, event->time) : wait_of(states, thread);
    if (!wait)
        return false;
    /* Before the first switch, a thread could run without a sign. */
    if (wait->span.began_before)
        wait->span.start = max_i64(wait->span.start, states->first_switch_time);
    wait->span.end = thread->since = thread->measured_until = event->time;
    thread->phase = PHASE_ON;
    thread->processor = event->processor;
    if (wait->is_wanted && wait->span.end > states->stream->span.from &&
        wait->span.start < states->stream->span.until) {
        *tag = (struct event_tag){TAG_SWITCH_IN, thread->wait, true, true};
        wait->holders++;
    }
    return true;
}

static bool see_switch(struct switched_states *states, const struct event *event,
                       const struct thread_switch *change, struct event_tag *tag)
{
    struct switched_thread *thread;
    if (states->by_processor.count == 0)
        states->first_switch_time = event->time;
    if (!find_thread(states, change->old_tid, event->time, &thread) ||
        (thread && !switch_out(states, thread, event, change)) ||
        !find_thread(states, change->new_tid, event->time, &thread) ||
        (thread && !switch_in(states, thread, event, tag)))
        return false;
    if (event->processor >= MAX_PROCESSORS)
        return true;
    while (states->by_processor.count <= event->processor)
        if (!vector_push(&states->by_processor, (struct last_switch){INT64_MIN, IDLE_TID}))
            return false;
    states->by_processor.items[event->processor] = (struct last_switch){event->time, change->new_tid};
    return true;
}

static bool see_ready(struct switched_states *states, const struct event *event,
                      const struct ready_thread *ready, struct event_tag *tag)
{
    struct switched_thread *thread;
    if (!find_thread(states, ready->tid, event->time, &thread))
        return false;
    if (!thread)
        return true;
    struct pending_wait *wait = wait_of(states, thread);
    /* Within one tick, the switch on either side of it can have been read first. */
    if (thread->phase == PHASE_ON && (thread->since != event->time || !wait)) {
        thread->readied_at = event->time;
        return true;
    }
    if (thread->phase == PHASE_UNSEEN)
        thread->phase = PHASE_OFF;
    if (wait->ready_at != INT64_MAX || wait->span.reason == WAIT_NOT_RECORDED)
        return true;
    wait->ready_at = event->time;
    if (wait->is_wanted && !ready->is_by_interrupt) {
        *tag = (struct event_tag){TAG_READY, thread->wait, true, true};
        wait->holders++;
    }
    return true;
}

static bool see_sample(struct switched_states *states, const struct event *event,
                       const struct kernel_sample *sample, struct event_tag *tag)
{
    const struct state_stream *stream = states->stream;
    struct switched_thread *thread;
    tag->is_wanted = false;
    if (!find_thread(states, sample->tid, event->time, &thread))
        return false;
    if (thread)
        find_running(states, thread, event->processor);
    if (!thread || thread->phase != PHASE_ON)
        return true;
    measure_running(states, thread, event->time);
    if (thread->unsampled_ns == 0 || !span_contains(stream->span, event->time))
        return true;
    uint64_t interval = max_u64(stream->rows.source->first_sample_interval_ns, DEFAULT_SAMPLE_INTERVAL_NS);
    uint64_t kept_ns = MAX_INTERVALS_PER_SAMPLE * interval;
    int64_t kept_from =
        event->time - min_i64(clock_tick_count(stream->clock, kept_ns), event->time - thread->since);
    if (!pass_on_unsampled(states, thread, kept_from, kept_ns))
        return false;
    *tag = (struct event_tag){thread->unsampled_ns, thread->thread, true, true};
    thread->unsampled_ns = 0;
    return true;
}

static bool see_transfer(struct switched_states *states, const struct event *event)
{
    struct finished_transfer transfer;
    struct kernel_io started;
    if (!decode_finished_transfer(event, &transfer))
        return event->type->provider != PROVIDER_KERNEL_DISK || event->type->version >= 3 ||
               event->tid >= NO_ID || !decode_kernel_io(event, &started) ||
               id_map_put(&states->thread_by_request, started.request, (uint32_t)event->tid);
    if (transfer.tid == NO_TID) {
        transfer.tid = id_map_get(&states->thread_by_request, transfer.request);
        id_map_remove(&states->thread_by_request, transfer.request);
    }
    uint32_t index = id_map_get(&states->thread_by_tid, transfer.tid);
    struct switched_thread *thread = index == NO_ID ? NULL : &states->threads.items[index];
    struct pending_wait *wait = thread ? wait_of(states, thread) : NULL;
    if (!wait || wait->span.reason == WAIT_HARD_FAULT || wait->span.reason == WAIT_NOT_RECORDED)
        return true;
    /* The event of a disk transfer comes before its thread runs again, and that of a hard fault mostly after.
     */
    int64_t began = recording_time(states->stream->evidence->recording, event->file, transfer.fault_time);
    if (transfer.is_hard_fault ? wait->span.start < began
                               : thread->phase == PHASE_ON && thread->since < event->time)
        return true;
    wait->span.reason = transfer.is_hard_fault ? WAIT_HARD_FAULT : wait->span.reason;
    wait->transfer_end = event->time;
    wait->file_key = transfer.file_key;
    return true;
}

bool switched_states_see(struct switched_states *states, const struct event *event, struct event_tag *tag)
{
    struct thread_switch change;
    struct ready_thread ready;
    struct kernel_thread record;
    struct kernel_sample sample;
    switch (event->type->provider) {
    case PROVIDER_KERNEL_THREAD:
        if (decode_thread_switch(event, &change))
            return see_switch(states, event, &change, tag);
        if (decode_ready_thread(event, &ready))
            return see_ready(states, event, &ready, tag);
        return !decode_kernel_thread(event, &record) || record.tid == IDLE_TID ||
               see_thread_record(states, event, &record, tag);
    case PROVIDER_KERNEL_PERF:
        return !decode_kernel_sample(event, &sample) || see_sample(states, event, &sample, tag);
    case PROVIDER_KERNEL_DISK:
    case PROVIDER_KERNEL_MEMORY:
        return see_transfer(states, event);
    case PROVIDER_SAMPLE_PROFILER:
    case PROVIDER_UNIVERSAL_EVENTS:
        tag->is_wanted = false;
        return true;
    default:
        return true;
    }
}

static bool take_stack(struct switched_states *states, struct event_tag tag,
                       const struct stacked_event *event)
{
    struct profile_row row;
    if (event->stack.count == 0 || event->tid == IDLE_TID)
        return true;
    struct stacked_event located = *event;
    struct state_span *span = &states->pending.waits.items[tag.id].span;
    const struct stack_table *stacks = states->stream->rows.stacks;
    if (tag.amount != TAG_READY) {
        const struct stack_thread *own = &stacks->threads.items[span->thread];
        if (event->tid != own->tid)
            return true;
        located.pid = timeline_process(stacks->timeline, own->process)->pid == NO_PID
                          ? event->pid
                          : timeline_process(stacks->timeline, own->process)->pid;
    }
    if (!state_stream_resolve(states->stream, &located, &row))
        return false;
    uint32_t node = row.count > 0 ? row.node : ROOT_NODE;
    if (tag.amount == TAG_SWITCH_IN || (tag.amount == TAG_RUNDOWN && span->node == ROOT_NODE)) {
        span->node = node;
        if (node != ROOT_NODE) /* the wait's release needs its role */
            prefetch(&states->stream->roles->by_node.items[node], 0);
        span->route = row.route;
    } else if (tag.amount == TAG_READY && row.thread != span->thread) {
        span->waker_holds_lock &= span->waker == row.thread;
        span->waker = row.thread;
        span->waker_node = node;
    }
    return true;
}

bool switched_states_take(struct switched_states *states, struct event_tag tag,
                          const struct stacked_event *event)
{
    struct state_stream *stream = states->stream;
    if (event->sample == NOT_A_SAMPLE)
        return take_stack(states, tag, event) && pending_waits_release(&states->pending, stream, tag.id);
    struct work_sample work = {.time = event->time};
    if (!state_stream_resolve(stream, event, &work.row))
        return false;
    work.row = (struct profile_row){
        tag.id,    work.row.count > 0 ? work.row.node : ROOT_NODE, work.row.shape, work.row.route, 1,
        tag.amount};
    return stream->sink.add_work(stream->sink.context, work);
}

bool switched_states_finish(struct switched_states *states)
{
    const struct stack_table *stacks = states->stream->rows.stacks;
    int64_t end = recording_end(states->stream->evidence->recording);
    for (struct switched_thread *thread = states->threads.items; thread < vector_end(&states->threads);
         thread++) {
        if (thread->phase == PHASE_DEAD)
            continue;
        int64_t exit_time =
            timeline_process(stacks->timeline, stacks->threads.items[thread->thread].process)->exit_time;
        if (!end_life(states, thread, min_i64(end, exit_time), exit_time > end))
            return false;
    }
    return true;
}
