#include "collect/sampled_threads.h"

#include "base/text.h"

enum {
    STORM_NS_PER_SWITCH = 400000,
    FEWEST_SWITCHES_OF_STORM = 32,
    UNWOUND_WAITS_PER_ROUND = 24,
    READ_STACKS_PER_ROUND = 64,
    LASTING_WAIT_NS = 20000000,
    LONGEST_HOLD_NS = 50000000,
    DYING_NS = 250000000, /* from the signal to the last thread's exit */
    MAX_STACKS_SIZE = 2 * 1024 * 1024,
    MAX_PLACES = 16384, /* each new thread can have its stack somewhere else */
    STACK_POINTER_BIT = 7,
    INSTRUCTION_BIT = 8,
    UNKNOWN_FRAME_POINTER = 1, /* no frame is there, so a stack that needs it is cut */
};

struct sampled_thread {
    struct logged_thread logged;
    uint32_t tid;
    struct stack_pointers pointers; /* at its last switch out; zero if unknown */
    struct logged_state own;        /* with the stack that was copied for the coming switch out */
    uint64_t own_place;             /* of that stack; 0 if there is none */
    bool was_read;                  /* in this wait */
    int64_t read_at;                /* a stack that is good if the thread has not run until then; or 0 */
    uint32_t read_stack;
    unsigned read_flags;
    int64_t woke_at; /* from its last wait */
};

void sampled_threads_deinit(struct sampled_threads *threads)
{
    for (size_t i = 0; i < threads->list.count; i++)
        vector_free(&threads->list.items[i].logged.sums);
    vector_free(&threads->list);
    intern_deinit(&threads->log.stacks);
    id_map_deinit(&threads->by_tid);
    lent_stacks_deinit(&threads->lent);
    id_map_deinit(&threads->killed);
}

static enum switch_state state_of(const struct sampled_thread *thread)
{
    return thread->logged.current.state;
}

static bool enter(struct sampled_threads *threads, struct sampled_thread *thread, enum switch_state state,
                  unsigned flags, int64_t time)
{
    return switch_log_enter(&threads->log, &thread->logged, (struct logged_state){state, flags, NO_ID}, time);
}

static struct sampled_thread *find(const struct sampled_threads *threads, uint32_t tid)
{
    uint32_t index = id_map_get(&threads->by_tid, tid);
    return index == NO_ID ? NULL : &threads->list.items[index];
}

static struct sampled_thread *add(struct sampled_threads *threads, uint32_t tid, uint32_t own_tid)
{
    struct sampled_thread thread = {.logged = {.own_tid = own_tid, .current = {SWITCH_EXITED, 0, NO_ID}},
                                    .tid = tid};
    return id_map_put(&threads->by_tid, tid, (uint32_t)threads->list.count) &&
                   vector_push(&threads->list, thread)
               ? vector_last(&threads->list)
               : NULL;
}

static bool look_at(struct sampled_threads *threads, uint32_t tid, int64_t time)
{
    struct thread_glance glance = perf_glance_at_thread(threads->pid, tid);
    struct sampled_thread *thread = find(threads, tid);
    if (!glance.exists)
        return !thread || state_of(thread) == SWITCH_EXITED || enter(threads, thread, SWITCH_EXITED, 0, time);
    if (!thread && !(thread = add(threads, tid, glance.own_tid)))
        return false;
    thread->pointers = (struct stack_pointers){0};
    thread->own_place = 0;
    thread->was_read = false;
    thread->read_at = 0;
    return runtime_work_name_thread(threads->work, glance.own_tid, bytes_of(glance.name)) &&
           enter(threads, thread, glance.is_runnable ? SWITCH_RUNNING : SWITCH_BLOCKED, SAMPLER_FOUND_SO,
                 time);
}

bool sampled_threads_look(struct sampled_threads *threads, int64_t time)
{
    struct thread_ids present = {0};
    bool ok = perf_list_threads(threads->pid, &present);
    for (size_t i = 0; ok && i < threads->list.count; i++)
        ok = look_at(threads, threads->list.items[i].tid, time);
    for (size_t i = 0; ok && i < present.ids.count; i++)
        ok = find(threads, present.ids.items[i]) || look_at(threads, present.ids.items[i], time);
    vector_free(&present.ids);
    threads->round_start = time;
    return ok;
}

static uint32_t keep_stack(struct sampled_threads *threads, struct bytes addresses)
{
    size_t count = threads->log.stacks.entries.count;
    uint32_t id = intern_add(&threads->log.stacks, addresses.data, addresses.size);
    threads->stacks_size += id == count ? addresses.size : 0;
    return id;
}

static bool take_wait_stack(struct sampled_threads *threads, struct sampled_thread *thread,
                            const struct perf_record *record, const struct perf_ring *ring)
{
    struct perf_layout layout = {.sample_regs_user = ring->registers};
    struct stack_pointers pointers = {0};
    if (!perf_sample_register(&record->sample, &layout, STACK_POINTER_BIT, &pointers.stack) ||
        !perf_sample_register(&record->sample, &layout, INSTRUCTION_BIT, &pointers.instruction) ||
        (threads->log.is_storm && threads->unwound_waits >= UNWOUND_WAITS_PER_ROUND &&
         id_map_get(&threads->lent.by_place, wait_place(thread->tid, pointers)) != NO_ID))
        return true;
    struct live_stack stack;
    if (!live_stacks_of_sample(threads->stacks, record, ring->registers, &stack))
        return false;
    if (stack.addresses.size == 0)
        return true;
    thread->own = (struct logged_state){.flags = stack.is_cut ? SAMPLER_STACK_CUT : 0,
                                        .stack = keep_stack(threads, stack.addresses)};
    thread->own_place = wait_place(thread->tid, pointers);
    threads->unwound_waits++;
    return thread->own.stack != NO_ID && lent_stacks_put(&threads->lent, thread->own_place, thread->own);
}

static bool take_cpu_sample(struct sampled_threads *threads, struct sampled_thread *thread,
                            const struct perf_record *record, const struct perf_ring *ring)
{
    struct live_stack stack;
    if (record->mode == PERF_MODE_USER)
        threads->last_user_time = (int64_t)record->time;
    if (!switch_log_flush(&threads->log, &thread->logged) ||
        !live_stacks_of_sample(threads->stacks, record, ring->registers, &stack))
        return false;
    struct sampler_event sample = {.flags = stack.is_cut ? SAMPLER_STACK_CUT : 0,
                                   .interval_ns = threads->interval_ns};
    if (record->sample.period > threads->interval_ns) {
        sample.flags |= SAMPLER_SPARSE;
        sample.interval_ns *= SPARSE_SAMPLE_COUNT;
    }
    encode_sampler_event(&kernel_sample_type, &sample, &threads->log.output->payload);
    return sampler_output_add(threads->log.output, &kernel_sample_type, (int64_t)record->time,
                              thread->logged.own_tid, stack.addresses);
}

/* The thread is known not to have run before that time. */
static bool use_read_stack(struct sampled_threads *threads, struct sampled_thread *thread, int64_t time)
{
    int64_t read_at = thread->read_at;
    if (read_at == 0 || time <= read_at)
        return true;
    thread->read_at = 0;
    return switch_log_set_stack(&threads->log, &thread->logged, thread->read_stack, thread->read_flags,
                                read_at);
}

/* Once the length of a wait is known, it lends its stack, or borrows a better one than it began with. */
static bool end_wait(struct sampled_threads *threads, struct sampled_thread *thread, int64_t time)
{
    struct logged_state *wait = &thread->logged.current;
    if (wait->stack == NO_ID || thread->pointers.stack == 0)
        return true;
    uint64_t place = wait_place(thread->tid, thread->pointers);
    int64_t ns = time - thread->logged.since;
    if (!(wait->flags & SAMPLER_STACK_BORROWED))
        return lent_stacks_put(&threads->lent, wait_place_by_length(place, ns), *wait);
    const int64_t lengths[] = {ns, ns / 2, ns * 2};
    for (size_t i = 0; thread->logged.is_held && i < COUNT_OF(lengths); i++)
        if (lent_stacks_borrow(&threads->lent, wait_place_by_length(place, lengths[i]), wait))
            break;
    return true;
}

static bool take_switch(struct sampled_threads *threads, struct sampled_thread *thread,
                        const struct perf_record *record)
{
    int64_t time = (int64_t)record->time;
    struct logged_state state = {SWITCH_RUNNING, 0, NO_ID};
    if (record->switched.is_out) {
        uint64_t place = wait_place(thread->tid, thread->pointers);
        if (place == thread->own_place)
            state = thread->own;
        else
            lent_stacks_borrow(&threads->lent, place, &state);
        state.state = record->switched.is_preempted ? SWITCH_READY : SWITCH_BLOCKED;
        threads->switches++;
        storm_gauge_add_run(&threads->gauge, time - thread->logged.since);
    } else {
        if (!use_read_stack(threads, thread, time) || !end_wait(threads, thread, time))
            return false;
        thread->woke_at = state_of(thread) == SWITCH_BLOCKED ? time : thread->woke_at;
        thread->pointers = (struct stack_pointers){0};
    }
    thread->own_place = 0;
    thread->was_read = false;
    thread->read_at = 0;
    return switch_log_enter(&threads->log, &thread->logged, state, time);
}

static bool take_fork(struct sampled_threads *threads, const struct perf_record *record)
{
    struct sampled_thread *thread = find(threads, record->tid);
    if (thread && state_of(thread) != SWITCH_EXITED) /* a look found it first */
        return true;
    bool has_own_ids = threads->log.output->own_pid != threads->pid;
    uint32_t own_tid = has_own_ids ? perf_glance_at_thread(threads->pid, record->tid).own_tid : record->tid;
    if (!thread && !(thread = add(threads, record->tid, own_tid)))
        return false;
    thread->logged.own_tid = own_tid;
    return runtime_work_name_thread(threads->work, own_tid, bytes_of("")) &&
           enter(threads, thread, SWITCH_READY, 0, (int64_t)record->time);
}

bool sampled_threads_take(struct sampled_threads *threads, const struct perf_record *record,
                          const struct perf_ring *ring)
{
    if (record->kind == PERF_KIND_FORK)
        return take_fork(threads, record);
    struct sampled_thread *thread = find(threads, record->tid);
    if (!thread || state_of(thread) == SWITCH_EXITED)
        return true;
    switch (record->kind) {
    case PERF_KIND_SWITCH:
        return take_switch(threads, thread, record);
    case PERF_KIND_COMM:
        return runtime_work_name_thread(threads->work, thread->logged.own_tid, record->comm.name);
    case PERF_KIND_EXIT:
        thread->read_at = 0;
        return enter(threads, thread, SWITCH_EXITED, 0, (int64_t)record->time);
    case PERF_KIND_SAMPLE:
        if (ring->kind != RING_SWITCHES)
            return (ring->kind == RING_SAMPLES ? take_cpu_sample : take_wait_stack)(threads, thread, record,
                                                                                    ring);
        if (record->sample.registers.size == sizeof thread->pointers)
            memcpy(&thread->pointers, record->sample.registers.data, sizeof thread->pointers);
        return true;
    default:
        return true;
    }
}

static bool lacks_whole_stack(const struct sampled_thread *thread)
{
    const struct logged_state *current = &thread->logged.current;
    return current->state == SWITCH_BLOCKED &&
           (current->stack == NO_ID || current->flags & (SAMPLER_STACK_CUT | SAMPLER_STACK_BORROWED));
}

static bool read_stack(struct sampled_threads *threads, struct sampled_thread *thread, int64_t time)
{
    struct stack_pointers pointers = thread->pointers;
    struct live_stack stack;
    thread->was_read = true;
    if (pointers.stack == 0) {
        pointers.frame = UNKNOWN_FRAME_POINTER;
        if (!perf_find_blocked_thread(threads->pid, thread->tid, &pointers.stack, &pointers.instruction))
            return true;
    }
    if (!live_stacks_of_blocked_thread(threads->stacks, pointers, time, &stack))
        return false;
    if (stack.addresses.size == 0 || (stack.is_cut && thread->logged.current.stack != NO_ID))
        return true;
    thread->read_at = perf_events_now(threads->stacks->events);
    thread->read_flags = stack.is_cut ? SAMPLER_STACK_CUT : 0;
    thread->read_stack = keep_stack(threads, stack.addresses);
    return thread->read_stack != NO_ID;
}

static bool move_stack(struct sampled_threads *threads, const struct intern *old, uint32_t *id)
{
    return *id == NO_ID || (*id = keep_stack(threads, intern_bytes(old, *id))) != NO_ID;
}

static bool forget_stacks(struct sampled_threads *threads)
{
    bool ok = true;
    for (size_t i = 0; ok && i < threads->list.count; i++)
        ok = switch_log_flush(&threads->log, &threads->list.items[i].logged);
    struct intern old = threads->log.stacks;
    threads->log.stacks = (struct intern){0};
    for (struct sampled_thread *thread = threads->list.items; thread < vector_end(&threads->list); thread++) {
        thread->read_stack = thread->read_at ? thread->read_stack : NO_ID;
        thread->own.stack = thread->own_place ? thread->own.stack : NO_ID;
        ok = move_stack(threads, &old, &thread->logged.current.stack) &&
             move_stack(threads, &old, &thread->own.stack) &&
             move_stack(threads, &old, &thread->read_stack) && ok;
    }
    intern_deinit(&old);
    lent_stacks_deinit(&threads->lent);
    threads->stacks_size = 0;
    return ok;
}

static bool forget_thread(struct sampled_threads *threads, size_t index)
{
    struct sampled_thread *thread = &threads->list.items[index];
    vector_free(&thread->logged.sums);
    id_map_remove(&threads->by_tid, thread->tid);
    *thread = threads->list.items[--threads->list.count];
    return index == threads->list.count || id_map_put(&threads->by_tid, thread->tid, (uint32_t)index);
}

/* A wait with a borrowed stack is held for as long as it can be, since its length chooses the stack. */
static bool write_overdue(struct switch_log *log, struct logged_thread *thread, int64_t age)
{
    if (age + thread->summed_ns <= LONGEST_HOLD_NS)
        return true;
    return thread->current.flags & SAMPLER_STACK_BORROWED && age <= LONGEST_HOLD_NS
               ? switch_log_flush_sums(log, thread)
               : switch_log_flush(log, thread);
}

bool sampled_threads_end_round(struct sampled_threads *threads, int64_t time)
{
    size_t reads = 0;
    for (size_t i = threads->list.count; i-- > 0;) {
        struct sampled_thread *thread = &threads->list.items[i];
        int64_t age = time - thread->logged.since;
        bool is_found_so = thread->logged.current.flags & SAMPLER_FOUND_SO;
        if (!use_read_stack(threads, thread, time) || !write_overdue(&threads->log, &thread->logged, age) ||
            (lacks_whole_stack(thread) && !thread->was_read && (age > LASTING_WAIT_NS || is_found_so) &&
             reads++ < READ_STACKS_PER_ROUND && !read_stack(threads, thread, time)) ||
            (state_of(thread) == SWITCH_EXITED && age > (int64_t)8 * DYING_NS && !forget_thread(threads, i)))
            return false;
    }
    threads->log.is_storm = threads->switches >= FEWEST_SWITCHES_OF_STORM &&
                            (int64_t)threads->switches * STORM_NS_PER_SWITCH > time - threads->round_start;
    threads->round_start = time;
    threads->switches = threads->unwound_waits = 0;
    return (threads->stacks_size < MAX_STACKS_SIZE && threads->lent.by_place.count < MAX_PLACES) ||
           forget_stacks(threads);
}

bool sampled_threads_lack_stacks(const struct sampled_threads *threads)
{
    for (const struct sampled_thread *thread = threads->list.items; thread < vector_end(&threads->list);
         thread++)
        if (thread->logged.current.flags & SAMPLER_FOUND_SO && lacks_whole_stack(thread))
            return true;
    return false;
}

bool sampled_threads_offer_stack(struct sampled_threads *threads, const struct event *sample)
{
    int64_t time = sample->time - threads->log.output->clock_offset;
    for (struct sampled_thread *thread = threads->list.items; thread < vector_end(&threads->list); thread++) {
        if (thread->logged.own_tid != sample->tid || !lacks_whole_stack(thread) ||
            time < thread->logged.since || sample->stack.count == 0)
            continue;
        uint32_t id = keep_stack(threads, raw_stack_bytes(&sample->stack));
        thread->read_at = thread->read_flags & SAMPLER_STACK_CUT ? 0 : thread->read_at;
        /* It must come after any stack that the wait was given. */
        return id != NO_ID && switch_log_set_stack(&threads->log, &thread->logged, id, SAMPLER_STACK_MANAGED,
                                                   max_i64(time, threads->round_start));
    }
    return true;
}

/* Threads that have exited since the program last ran were ended with it. */
static bool note_killed(struct sampled_threads *threads)
{
    int64_t last = 0;
    for (size_t i = 0; i < threads->list.count; i++)
        last = max_i64(last, threads->list.items[i].logged.since);
    int64_t death = max_i64(threads->last_user_time, last - DYING_NS);
    for (uint32_t i = 0; i < threads->list.count; i++) {
        struct sampled_thread *thread = &threads->list.items[i];
        bool has_exited = state_of(thread) == SWITCH_EXITED;
        if (thread->woke_at <= death)
            thread->woke_at = has_exited && thread->logged.since > death ? thread->logged.since : 0;
        if (thread->woke_at != 0 && !id_map_put(&threads->killed, thread->logged.own_tid, i))
            return false;
    }
    return true;
}

/* The end of a process can be noticed late, and its threads did not run on until then. */
static int64_t end_of_last_thread(const struct sampled_threads *threads, int64_t now)
{
    int64_t last = 0;
    for (const struct sampled_thread *thread = threads->list.items; thread < vector_end(&threads->list);
         thread++)
        last = max_i64(last, state_of(thread) == SWITCH_EXITED ? thread->logged.since + 1 : now);
    return last > 0 ? min_i64(last, now) : now;
}

bool sampled_threads_end(struct sampled_threads *threads, int64_t time, bool has_process_ended)
{
    const struct sampled_thread *main_thread = find(threads, threads->pid);
    if ((has_process_ended || (main_thread && state_of(main_thread) == SWITCH_EXITED)) &&
        !note_killed(threads))
        return false;
    time = threads->end = end_of_last_thread(threads, time);
    for (struct sampled_thread *thread = threads->list.items; thread < vector_end(&threads->list); thread++) {
        struct logged_state last = thread->logged.current;
        bool was_killed = id_map_get(&threads->killed, thread->logged.own_tid) != NO_ID;
        /* Other tools give a stack the time until the thread's next one. */
        bool repeats_stack = last.stack != NO_ID && !was_killed;
        if (!switch_log_flush(&threads->log, &thread->logged) ||
            (repeats_stack && !switch_log_set_stack(&threads->log, &thread->logged, last.stack,
                                                    last.flags & ~(unsigned)SAMPLER_FOUND_SO, time)) ||
            ((last.state != SWITCH_EXITED || was_killed) &&
             !enter(threads, thread, SWITCH_UNOBSERVED, 0, time)))
            return false;
    }
    return true;
}

bool sampled_threads_is_death_event(const struct sampled_threads *threads, const struct event *event)
{
    struct sampler_event told;
    if (threads->killed.count == 0 || !decode_sampler_event(event, &told))
        return false;
    uint32_t index = id_map_get(&threads->killed, told.tid);
    int64_t time = event->time - threads->log.output->clock_offset;
    return index != NO_ID && time >= threads->list.items[index].woke_at && time < threads->end;
}
