#include "collect/last_states.h"

#include "collect/run_notes.h"
#include "decode/kernel_sampler_events.h"
#include "decode/wait_events.h"

enum {
    STACK_FLAGS = SAMPLER_STACK_CUT | SAMPLER_STACK_BORROWED | SAMPLER_STACK_MANAGED
};

/* One that the runtime has announced. */
struct open_wait {
    const struct event_type *type; /* NULL if there is none */
    struct buffer payload;
    struct buffer stack;
};

struct last_state {
    uint64_t tid;
    uint32_t pid;
    uint32_t pointer_size;
    enum switch_state state; /* SWITCH_EXITED if the kernel has told none */
    unsigned flags;
    struct buffer stack;
    struct open_wait waits[2]; /* for a lock, and for a handle, which a wait for a lock can go on to */
};

static void last_state_deinit(struct last_state *thread)
{
    buffer_deinit(&thread->stack);
    for (size_t i = 0; i < COUNT_OF(thread->waits); i++) {
        buffer_deinit(&thread->waits[i].payload);
        buffer_deinit(&thread->waits[i].stack);
    }
}

void last_states_deinit(struct last_states *states)
{
    for (size_t i = 0; i < states->threads.count; i++)
        last_state_deinit(&states->threads.items[i]);
    vector_free(&states->threads);
    id_map_deinit(&states->by_tid);
}

static struct last_state *thread_of(struct last_states *states, const struct event *event, uint64_t tid)
{
    uint32_t index = id_map_get(&states->by_tid, tid);
    if (index != NO_ID)
        return &states->threads.items[index];
    struct last_state thread = {
        .tid = tid, .pid = event->pid, .pointer_size = event->pointer_size, .state = SWITCH_EXITED};
    return id_map_put(&states->by_tid, tid, (uint32_t)states->threads.count) &&
                   vector_push(&states->threads, thread)
               ? vector_last(&states->threads)
               : NULL;
}

static bool forget(struct last_states *states, struct last_state *thread)
{
    uint32_t index = (uint32_t)(thread - states->threads.items);
    last_state_deinit(thread);
    id_map_remove(&states->by_tid, thread->tid);
    *thread = states->threads.items[--states->threads.count];
    return index == states->threads.count || id_map_put(&states->by_tid, thread->tid, index);
}

static bool copy_bytes(struct buffer *copy, struct bytes bytes)
{
    copy->size = 0;
    buffer_append(copy, bytes.data, bytes.size);
    return !copy->failed;
}

static bool add_switch(struct last_states *states, const struct event *event,
                       const struct sampler_event *told)
{
    struct last_state *thread = thread_of(states, event, told->tid);
    if (!thread)
        return false;
    if (told->state >= SWITCH_EXITED)
        return forget(states, thread);
    bool goes_on = told->state == thread->state;
    if (told->flags & SAMPLER_STACK_ONLY
            ? !goes_on || event->stack.count == 0
            : told->flags & SAMPLER_FOUND_SO && goes_on && event->stack.count == 0)
        return true;
    thread->state = told->state;
    thread->flags = told->state == SWITCH_RUNNING ? 0 : told->flags & STACK_FLAGS;
    return copy_bytes(&thread->stack,
                      told->state == SWITCH_RUNNING ? (struct bytes){0} : raw_stack_bytes(&event->stack));
}

static bool add_wait(struct last_states *states, const struct event *event,
                     const struct runtime_wait_event *told)
{
    struct last_state *thread = thread_of(states, event, event->tid);
    if (!thread)
        return false;
    struct open_wait *wait = &thread->waits[!told->is_for_lock];
    wait->type = told->is_start ? event->type : NULL;
    if (told->is_start)
        return copy_bytes(&wait->payload, event->payload) &&
               copy_bytes(&wait->stack, raw_stack_bytes(&event->stack));
    return thread->state != SWITCH_EXITED || thread->waits[told->is_for_lock].type || forget(states, thread);
}

bool last_states_add(struct last_states *states, const struct event *event)
{
    struct sampler_event told;
    struct runtime_wait_event wait;
    if (decode_sampler_event(event, &told))
        return add_switch(states, event, &told);
    return !decode_runtime_wait(event, &wait) || add_wait(states, event, &wait);
}

static struct event event_of(const struct last_state *thread, const struct event_type *type, int64_t time,
                             const struct buffer *payload, struct bytes stack)
{
    return (struct event){.type = type,
                          .time = time,
                          .file_time = time,
                          .tid = type == &threadless_switch_type ? NO_TID : thread->tid,
                          .pid = thread->pid,
                          .pointer_size = thread->pointer_size,
                          .payload = buffer_bytes(payload),
                          .stack = raw_stack_over(stack, thread->pointer_size),
                          .origin = &note_origin};
}

static bool write_switch(const struct last_state *thread, enum switch_state state, unsigned flags,
                         int64_t time, struct writer *writer)
{
    struct bytes stack = state == thread->state ? buffer_bytes(&thread->stack) : (struct bytes){0};
    const struct event_type *type = stack.size > 0 ? &stacked_switch_type : &threadless_switch_type;
    struct buffer payload = {0};
    encode_sampler_event(type, &(struct sampler_event){state, flags, 0, thread->tid}, &payload);
    struct event event = event_of(thread, type, time, &payload, stack);
    bool ok = !payload.failed && writer->write(writer, &event);
    buffer_deinit(&payload);
    return ok;
}

bool last_states_write_opening(const struct last_states *states, int64_t time, struct writer *writer)
{
    for (const struct last_state *thread = states->threads.items; thread < vector_end(&states->threads);
         thread++) {
        for (const struct open_wait *wait = thread->waits; wait < thread->waits + COUNT_OF(thread->waits);
             wait++) {
            struct event event =
                event_of(thread, wait->type, time, &wait->payload, buffer_bytes(&wait->stack));
            if (wait->type && !writer->write(writer, &event))
                return false;
        }
        if (thread->state != SWITCH_EXITED &&
            !write_switch(thread, thread->state, thread->flags | SAMPLER_FOUND_SO, time, writer))
            return false;
    }
    return true;
}

/* Other tools give a stack the time until the thread's next one, so it is repeated. */
bool last_states_write_closing(const struct last_states *states, int64_t time, struct writer *writer)
{
    for (const struct last_state *thread = states->threads.items; thread < vector_end(&states->threads);
         thread++)
        if (thread->state != SWITCH_EXITED &&
            !((thread->stack.size == 0 ||
               write_switch(thread, thread->state, thread->flags | SAMPLER_STACK_ONLY, time, writer)) &&
              write_switch(thread, SWITCH_UNOBSERVED, 0, time, writer)))
            return false;
    return true;
}
