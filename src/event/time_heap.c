#include "event/time_heap.h"

static bool precedes(struct time_heap_item a, struct time_heap_item b)
{
    return (a.time < b.time) | ((a.time == b.time) & (a.stream < b.stream));
}

void time_heap_deinit(struct time_heap *heap)
{
    vector_free(&heap->heap);
}

bool time_heap_push(struct time_heap *heap, int64_t time, uint64_t stream)
{
    struct time_heap_item item = {time, stream};
    if (!vector_push(&heap->heap, item))
        return false;
    struct time_heap_item *items = heap->heap.items;
    size_t at = heap->heap.count - 1;
    for (; at > 0 && precedes(item, items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
    return true;
}

void time_heap_sink(struct time_heap *heap, struct time_heap_item item)
{
    struct time_heap_item *items = heap->heap.items;
    size_t at = 0;
    for (size_t child = 1; child < heap->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->heap.count && precedes(items[child + 1], items[child]);
        if (!precedes(items[child], item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

void time_heap_pop(struct time_heap *heap)
{
    heap->heap.count--;
    time_heap_sink(heap, heap->heap.items[heap->heap.count]);
}
