#include "rewrite/needed_events.h"

#include "base/hash.h"
#include "decode/clr_costs.h"
#include "decode/kernel_io_events.h"
#include "decode/task_events.h"
#include "decode/wait_events.h"

/* In these, events are known by their numbers, and 0 is none. */
struct thread_wait {
    uint64_t switch_out; /* of the wait that it is in */
    uint64_t ready;
    int64_t since;
    bool is_waiting;
};

struct request_state {
    uint64_t start;
    bool is_open;
    struct event_match match;
};

struct object_state {
    uint64_t record; /* that gave it its present name */
    uint64_t name_hash;
    bool is_used; /* by a kept event, since it got that name or lost the last */
    uint64_t last_read;
    int64_t last_read_time;
};

struct processor_state {
    bool is_past_span;
    bool runs_kept_thread; /* which a kept switch put there */
};

union state {
    struct thread_wait thread;
    struct request_state request;
    struct object_state object;
    struct processor_state processor;
};

struct search {
    struct needed_events *needed;
    const struct recording *recording;
    const struct need_filter *filter;
    uint64_t number;
    bool has_switches;
    VECTOR(union state) states;
    struct id_map threads;
    VECTOR(uint32_t) waiters; /* where the states of the threads are */
    struct id_map processors;
    struct id_map requests[2]; /* to a file system and to a disk, which can have one address at once */
    struct id_map objects[OBJECT_KIND_COUNT];
};

void needed_events_deinit(struct needed_events *needed)
{
    buffer_deinit(&needed->needs);
}

enum need needed_events_get(const struct needed_events *needed, uint64_t number)
{
    return number / 4 < needed->needs.size ? (enum need)(needed->needs.data[number / 4] >> number % 4 * 2 & 3)
                                           : NEED_NONE;
}

void needed_events_mark(struct needed_events *needed, uint64_t number, enum need need)
{
    struct buffer *needs = &needed->needs;
    enum need old = needed_events_get(needed, number);
    if (number == 0 || need <= old)
        return;
    if (number / 4 >= needs->size)
        buffer_fill(needs, 0, (size_t)(number / 4) + 1 - needs->size);
    if (!needs->failed)
        needs->data[number / 4] ^= (uint8_t)((old ^ need) << number % 4 * 2);
}

static void mark(struct search *search, uint64_t number, enum need need)
{
    needed_events_mark(search->needed, number, need);
}

/* Zeroed at first, and valid until the next call. NULL when out of memory. */
static union state *state_of(struct search *search, struct id_map *map, uint64_t key)
{
    static const union state zeroed;
    uint32_t index = id_map_get(map, key);
    if (index != NO_ID)
        return &search->states.items[index];
    return id_map_put(map, key, (uint32_t)search->states.count) && vector_push(&search->states, zeroed)
               ? vector_last(&search->states)
               : NULL;
}

static struct thread_wait *thread_of(struct search *search, uint32_t tid)
{
    size_t count = search->states.count;
    union state *state = state_of(search, &search->threads, tid);
    return state && (search->states.count == count || vector_push(&search->waiters, (uint32_t)count))
               ? &state->thread
               : NULL;
}

static bool takes_thread(const struct search *search, uint32_t tid, int64_t time)
{
    return search->filter->takes_thread(search->filter->context, tid, time);
}

/* A wait that reaches into the span is kept whole: its reason is in its first switch, and its stack in the
 * last. */
static bool end_wait(struct search *search, const struct event *event, uint32_t tid, struct event_match match)
{
    struct thread_wait *thread = thread_of(search, tid);
    if (!thread)
        return false;
    struct time_span span = search->filter->span;
    bool began_in_time = (thread->is_waiting ? thread->since : event->time) < span.until;
    if (match.is_of_owner && match.is_of_provider && began_in_time && event->time >= span.from) {
        mark(search, thread->switch_out, NEED_EVENT);
        mark(search, thread->ready, NEED_STACK_TOO);
        mark(search, search->number, NEED_STACK_TOO);
    }
    *thread = (struct thread_wait){0};
    return true;
}

static bool begin_wait(struct search *search, const struct event *event, uint32_t tid,
                       struct event_match match)
{
    if (!match.is_of_provider || !takes_thread(search, tid, event->time))
        return true;
    struct thread_wait *thread = thread_of(search, tid);
    if (!thread)
        return false;
    *thread = (struct thread_wait){.switch_out = search->number, .since = event->time, .is_waiting = true};
    if (span_contains(search->filter->span, event->time))
        mark(search, search->number, NEED_EVENT);
    return true;
}

static bool add_ready(struct search *search, uint32_t tid, struct event_match match)
{
    struct thread_wait *thread = thread_of(search, tid);
    if (thread && match.is_of_provider)
        thread->ready = search->number;
    return thread != NULL;
}

/* A batch cannot be split, and has neither names nor stacks. */
static bool add_batch(struct search *search, const struct event *event, struct event_match match)
{
    union state *state = state_of(search, &search->processors, event->processor);
    if (!state)
        return false;
    if (match.is_of_provider && event->time >= search->filter->span.from && !state->processor.is_past_span)
        mark(search, search->number, NEED_EVENT);
    state->processor.is_past_span = event->time >= search->filter->span.until;
    return true;
}

/* A record that looks back names the uses before it, unless they had another name. */
static bool add_name(struct search *search, const struct object_name *name)
{
    union state *state = state_of(search, &search->objects[name->kind], name->address);
    if (!state)
        return false;
    struct object_state *object = &state->object;
    uint64_t hash = XXH3_64bits(name->name.data, name->name.size);
    if (object->is_used && name->reach != NAME_FROM_NOW && (!object->record || object->name_hash == hash))
        mark(search, search->number, NEED_EVENT);
    object->record = name->reach == NAME_UNTIL_NOW ? 0 : search->number;
    object->name_hash = hash;
    object->is_used = false;
    return true;
}

/* Sets `*is_kept` for an end. Its header can name whichever thread it interrupted, so its start decides. */
static bool pair_request(struct search *search, const struct event *event, const struct kernel_io *io,
                         struct event_match match, bool *is_kept)
{
    union state *state =
        state_of(search, &search->requests[event->type->provider == PROVIDER_KERNEL_DISK], io->request);
    if (!state)
        return false;
    struct request_state *request = &state->request;
    if (io->step == IO_END && request->is_open) {
        bool is_needed = request->match.is_selected && match.is_of_provider;
        *is_kept = request->match.is_of_owner && (is_needed || match.is_selected);
        mark(search, search->number, is_needed ? NEED_EVENT : NEED_NONE);
        mark(search, request->start, *is_kept && request->match.is_of_provider ? NEED_STACK_TOO : NEED_NONE);
    }
    *request = (struct request_state){search->number, io->step == IO_START, match};
    return true;
}

static bool use_object(struct search *search, const struct event *event, const struct kernel_io *io,
                       enum object_kind kind, struct event_match match, bool is_kept)
{
    union state *state = state_of(search, &search->objects[kind], io->objects[kind]);
    if (!state)
        return false;
    struct object_state *object = &state->object;
    object->is_used |= is_kept;
    mark(search, object->record, is_kept ? NEED_EVENT : NEED_NONE);
    if (io->is_disk_read && match.is_of_provider) {
        object->last_read = search->number;
        object->last_read_time = event->time;
    }
    if (io->is_hard_fault && is_kept &&
        object->last_read_time >= recording_time(search->recording, event->file, io->fault_time))
        mark(search, object->last_read, NEED_EVENT);
    if (io->closes_file && kind == OBJECT_OPEN_FILE)
        *object = (struct object_state){0};
    return true;
}

static bool add_io(struct search *search, const struct event *event, const struct kernel_io *io,
                   struct event_match match)
{
    bool is_kept = match.is_selected;
    bool ok = io->step == IO_WHOLE || pair_request(search, event, io, match, &is_kept);
    for (enum object_kind kind = 0; ok && kind < OBJECT_KIND_COUNT; kind++)
        ok = io->objects[kind] == 0 || use_object(search, event, io, kind, match, is_kept);
    return ok;
}

static bool add_event(void *context, const struct event *event)
{
    struct search *search = context;
    search->number++;
    struct object_name name;
    struct thread_switch change;
    struct kernel_io io;
    struct ready_thread woken;
    if (decode_object_name(event, &name) && !add_name(search, &name))
        return false;
    bool is_switch = decode_thread_switch(event, &change);
    bool is_ready = decode_ready_thread(event, &woken);
    bool is_io = decode_kernel_io(event, &io);
    if (!is_switch && !is_ready && !is_io && !is_switch_batch(event->type))
        return true;
    struct event_match match;
    if (!search->filter->match(search->filter->context, event, &match))
        return false;
    search->has_switches |= is_switch && match.is_of_provider;
    if (is_switch)
        return (change.old_tid == 0 || begin_wait(search, event, change.old_tid, match)) &&
               (change.new_tid == 0 || end_wait(search, event, change.new_tid, match));
    return is_ready ? add_ready(search, woken.tid, match)
           : is_io  ? add_io(search, event, &io, match)
                    : add_batch(search, event, match);
}

/* A thread that a kept switch puts on a processor would seem to run on for ever without the next one. */
static bool follow_processor(void *context, const struct event *event)
{
    struct search *search = context;
    search->number++;
    struct thread_switch change;
    if (!decode_thread_switch(event, &change))
        return true;
    union state *state = state_of(search, &search->processors, event->processor);
    if (!state)
        return false;
    mark(search, search->number, state->processor.runs_kept_thread ? NEED_EVENT : NEED_NONE);
    state->processor.runs_kept_thread = needed_events_get(search->needed, search->number) != NEED_NONE &&
                                        change.new_tid != 0 &&
                                        takes_thread(search, change.new_tid, event->time);
    return true;
}

bool needed_events_find(struct needed_events *needed, struct recording *recording,
                        const struct need_filter *filter, struct error *error)
{
    if (recording->files.items[0].header.container != CONTAINER_ETL)
        return true;
    struct search search = {.needed = needed, .recording = recording, .filter = filter};
    bool ok =
        recording_read(recording, (struct read_options){.in_time_order = true}, add_event, &search, error);
    /* A wait that never ends can be the hang that the trace is about. */
    for (size_t i = 0; i < search.waiters.count; i++) {
        const struct thread_wait *thread = &search.states.items[search.waiters.items[i]].thread;
        if (thread->is_waiting && thread->since < filter->span.until)
            mark(&search, thread->switch_out, NEED_EVENT);
    }
    search.number = 0;
    if (ok && search.has_switches && (filter->span.from != INT64_MIN || filter->span.until != INT64_MAX))
        ok = recording_read(recording, (struct read_options){.in_time_order = true}, follow_processor,
                            &search, error);
    vector_free(&search.waiters);
    vector_free(&search.states);
    id_map_deinit(&search.threads);
    id_map_deinit(&search.processors);
    for (size_t i = 0; i < COUNT_OF(search.requests); i++)
        id_map_deinit(&search.requests[i]);
    for (size_t i = 0; i < COUNT_OF(search.objects); i++)
        id_map_deinit(&search.objects[i]);
    return ok && !needed->needs.failed;
}

bool match_lock_wait(struct id_map *starts, const struct event *event, struct event_match *match)
{
    uint64_t thread = event->tid ^ id_pair(event->pid, 0);
    if (is_runtime_event(event, CLR_CONTENTION_START))
        return !match->is_of_provider || id_map_put(starts, thread, match->is_selected);
    if (is_runtime_event(event, CLR_CONTENTION_STOP) && id_map_get(starts, thread) != NO_ID) {
        match->is_selected = match->is_of_provider && id_map_get(starts, thread);
        id_map_remove(starts, thread);
    }
    return true;
}

bool match_await(struct id_map *awaited, const struct event *event, struct event_match match, bool *is_needed)
{
    struct task_event decoded;
    *is_needed = false;
    if (!decode_task_event(event, &decoded))
        return true;
    uint64_t key = id_pair(event->pid, decoded.task);
    if (decoded.step == AWAIT_BEGINS && match.is_selected)
        return id_map_put(awaited, key, 0);
    if (decoded.step == AWAIT_ENDS && id_map_get(awaited, key) != NO_ID) {
        *is_needed = match.is_of_provider;
        id_map_remove(awaited, key);
    }
    return true;
}
