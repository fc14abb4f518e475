#include "event/event_queue.h"

#include "event/origin.h"

enum {
    MAX_SIZE = 256 * 1024 * 1024,
    SLOT_BITS = 24, /* more than MAX_SIZE can fill */
    KEPT_CAPACITY = 4096,
};

struct queued_event {
    struct event event;
    struct event_origin origin;
    struct buffer bytes;
};

void event_queue_deinit(struct event_queue *queue)
{
    for (size_t i = 0; i < queue->slots.count; i++)
        buffer_deinit(&queue->slots.items[i].bytes);
    vector_free(&queue->slots);
    vector_free(&queue->free_slots);
    time_heap_deinit(&queue->order);
}

static bool copy_event(struct queued_event *slot, const struct event *event)
{
    slot->event = *event;
    slot->origin = *event->origin;
    struct bytes stack = raw_stack_bytes(&event->stack);
    struct bytes *parts[] = {&slot->event.payload,
                             &stack,
                             &slot->origin.labels,
                             &slot->origin.thread,
                             &slot->origin.capture_thread_row,
                             &slot->origin.thread_name};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        size += parts[i]->size;
    if (slot->bytes.capacity > KEPT_CAPACITY)
        buffer_deinit(&slot->bytes);
    slot->bytes.size = 0;
    uint8_t *at = buffer_extend(&slot->bytes, size);
    for (size_t i = 0; at && i < COUNT_OF(parts); at += parts[i++]->size) {
        if (parts[i]->size > 0)
            memcpy(at, parts[i]->data, parts[i]->size);
        parts[i]->data = at;
    }
    slot->event.stack.addresses = stack.data;
    return at != NULL;
}

bool event_queue_push(struct event_queue *queue, const struct event *event)
{
    if (queue->free_slots.count == 0) {
        if (!vector_push(&queue->slots, (struct queued_event){0}) ||
            !vector_reserve(&queue->free_slots, queue->slots.count))
            return false;
        queue->free_slots.items[queue->free_slots.count++] = (uint32_t)queue->slots.count - 1;
    }
    uint32_t index = queue->free_slots.items[--queue->free_slots.count];
    struct queued_event *slot = &queue->slots.items[index];
    if (!copy_event(slot, event))
        return false;
    queue->size += sizeof *slot + slot->bytes.size;
    return time_heap_push(&queue->order, event->file_time, queue->arrivals++ << SLOT_BITS | index);
}

const struct event *event_queue_pop(struct event_queue *queue, int64_t until)
{
    if (event_queue_is_empty(queue) || (queue->order.heap.items[0].time > until && queue->size <= MAX_SIZE))
        return NULL;
    uint32_t index = (uint32_t)(queue->order.heap.items[0].stream % (1U << SLOT_BITS));
    time_heap_pop(&queue->order);
    queue->free_slots.items[queue->free_slots.count++] = index;
    struct queued_event *slot = &queue->slots.items[index];
    queue->size -= sizeof *slot + slot->bytes.size;
    slot->event.origin = &slot->origin;
    return &slot->event;
}
