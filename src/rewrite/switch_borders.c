#include "rewrite/switch_borders.h"

#include "decode/kernel_sampler_events.h"

struct border_thread {
    struct event last; /* only its numbers hold */
    struct sampler_event told;
    struct buffer stack;
};

void switch_borders_deinit(struct switch_borders *borders)
{
    for (size_t i = 0; i < borders->threads.count; i++)
        buffer_deinit(&borders->threads.items[i].stack);
    vector_free(&borders->threads);
    id_map_deinit(&borders->by_id);
}

static bool tell(const struct switch_borders *borders, const struct border_thread *thread,
                 struct sampler_event told, int64_t time)
{
    const struct event *last = &thread->last;
    struct buffer payload = {0};
    const struct event_type *type = thread->stack.size > 0 ? &stacked_switch_type : &threadless_switch_type;
    encode_sampler_event(type, &told, &payload);
    struct event event = {.type = type,
                          .time = time,
                          .file_time = time - (last->time - last->file_time),
                          .tid = thread->stack.size > 0 ? told.tid : NO_TID,
                          .pid = last->pid,
                          .pointer_size = last->pointer_size,
                          .file = last->file,
                          .payload = buffer_bytes(&payload),
                          .stack = raw_stack_over(buffer_bytes(&thread->stack), last->stack.pointer_size)};
    bool ok = !payload.failed && borders->visit(borders->context, &event);
    buffer_deinit(&payload);
    return ok;
}

static bool tell_all(const struct switch_borders *borders, bool is_end)
{
    const unsigned of_stack = SAMPLER_STACK_CUT | SAMPLER_STACK_BORROWED | SAMPLER_STACK_MANAGED;
    for (const struct border_thread *thread = borders->threads.items; thread < vector_end(&borders->threads);
         thread++) {
        struct sampler_event told = {is_end ? SWITCH_UNOBSERVED : thread->told.state,
                                     (thread->told.flags & of_stack) | (is_end ? 0U : SAMPLER_FOUND_SO), 0,
                                     thread->told.tid};
        if (thread->told.state < SWITCH_EXITED &&
            !tell(borders, thread, told, is_end ? borders->span.until : borders->span.from))
            return false;
    }
    return true;
}

static bool note(struct switch_borders *borders, const struct event *event, struct sampler_event told)
{
    uint64_t key = id_pair(event->pid, 0) ^ told.tid;
    if (id_map_get(&borders->by_id, key) == NO_ID &&
        !(id_map_put(&borders->by_id, key, (uint32_t)borders->threads.count) &&
          vector_push(&borders->threads, (struct border_thread){0})))
        return false;
    struct border_thread *thread = &borders->threads.items[id_map_get(&borders->by_id, key)];
    struct bytes stack = raw_stack_bytes(&event->stack);
    thread->last = *event;
    thread->told = told;
    thread->stack.size = 0;
    buffer_append(&thread->stack, stack.data, stack.size);
    return !thread->stack.failed;
}

bool switch_borders_add(struct switch_borders *borders, const struct event *event, bool is_taken)
{
    bool begins = !borders->has_begun && event->time >= borders->span.from;
    bool ends = !borders->has_ended && event->time >= borders->span.until;
    borders->has_begun |= begins;
    borders->has_ended |= ends;
    struct sampler_event told;
    return (!begins || tell_all(borders, false)) && (!ends || tell_all(borders, true)) &&
           (!is_taken || borders->has_ended || !is_linux_switch(event->type) ||
            !decode_sampler_event(event, &told) || note(borders, event, told));
}
