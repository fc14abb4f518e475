/* A growable array of any type. A zeroed one is empty. The macros evaluate `vector` more than once. */
#ifndef JITSTACK_BASE_VECTOR_H
#define JITSTACK_BASE_VECTOR_H

#include "base/base.h"
#include "base/machine.h"
#include "base/search.h"

#include <stdlib.h>

#define VECTOR(type) \
    struct { \
        type *items; \
        size_t count; \
        size_t capacity; \
    }

/* Room for `needed` items. On failure returns `items` and leaves `*capacity` as it was. */
void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* qsort that accepts an empty array. */
void sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));

/* A stable radix sort, for large arrays on the way of every run. Sort by a lesser key first. */
bool sort_by_key(void *items, size_t count, size_t item_size, uint64_t (*key_of)(const void *item));

struct keyed {
    uint64_t key;
    uint32_t index;
    uint32_t extra; /* for the caller */
};

/* The same sort, for a caller that needs only the order. */
bool sort_keyed(struct keyed *keys, size_t count);

/* calloc that returns NULL only on failure. */
void *allocate_zeroed(size_t count, size_t item_size);

/* How many of the sorted items come before `wanted`. Inline, so that the comparison is too. */
static inline size_t count_items_before(const void *items, size_t count, size_t item_size, const void *wanted,
                                        int (*compare)(const void *, const void *))
{
    size_t before;
    COUNT_LEADING(before, count, i, compare((const char *)items + i * item_size, wanted) < 0);
    return before;
}

/* The size of an item, which may be a pointer. */
#define vector_item_size(vector) sizeof(*(vector)->items) /* NOLINT(bugprone-sizeof-expression) */

#define vector_reserve(vector, needed) \
    (((vector)->items && (needed) <= (vector)->capacity) || \
     ((vector)->items = \
          vector_grow((vector)->items, &(vector)->capacity, (needed), vector_item_size(vector)), \
      (vector)->items && (needed) <= (vector)->capacity))

#define vector_push(vector, ...) \
    (vector_reserve((vector), (vector)->count + 1) && \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, \
      prefetch_stream((vector)->items + (vector)->count, vector_item_size(vector)), true))

/* C forbids adding even 0 to the null pointer that an empty vector can hold. */
#define vector_end(vector) ((vector)->count > 0 ? (vector)->items + (vector)->count : (vector)->items)

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare) \
    sort_items((vector)->items, (vector)->count, vector_item_size(vector), (compare))

#define vector_sort_by_key(vector, key_of) \
    sort_by_key((vector)->items, (vector)->count, vector_item_size(vector), (key_of))

#define vector_free(vector) \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

#endif
