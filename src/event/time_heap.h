/* Picks the stream whose next event is oldest. Equal times go to the lowest stream number. */
#ifndef JITSTACK_EVENT_TIME_HEAP_H
#define JITSTACK_EVENT_TIME_HEAP_H

#include "base/vector.h"

struct time_heap_item {
    int64_t time;
    uint64_t stream;
};

struct time_heap {
    VECTOR(struct time_heap_item) heap; /* the oldest is first */
};

void time_heap_deinit(struct time_heap *heap);
bool time_heap_push(struct time_heap *heap, int64_t time, uint64_t stream);
void time_heap_pop(struct time_heap *heap);

/* Puts the item in the place of the first. */
void time_heap_sink(struct time_heap *heap, struct time_heap_item item);

/* One stream often has many events in a row. */
static inline void time_heap_replace_first(struct time_heap *heap, int64_t time, uint64_t stream)
{
    struct time_heap_item *items = heap->heap.items;
    if (heap->heap.count > 2 && time < items[1].time && time < items[2].time)
        items[0] = (struct time_heap_item){time, stream};
    else
        time_heap_sink(heap, (struct time_heap_item){time, stream});
}

#endif
