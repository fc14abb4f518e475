#include "base/vector.h"

#include "base/machine.h"

#include <string.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t wanted = (size_t)max_u64(max_u64(needed, 8), *capacity * 2);
    /* Positions in a vector serve as 32-bit ids. */
    if (needed >= NO_ID || wanted > SIZE_MAX / item_size)
        return items;
    void *grown = realloc(items, wanted * item_size);
    if (!grown)
        return items;
    *capacity = wanted;
    return grown;
}

void sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    size_t sorted = 1; /* events mostly come in order */
    while (sorted < count &&
           compare((char *)items + (sorted - 1) * item_size, (char *)items + sorted * item_size) <= 0)
        sorted++;
    if (sorted < count)
        qsort(items, count, item_size, compare);
}

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[(from[i].key >> shift) % DIGITS + 1]++;
        prefetch(&to[i], 0); /* in order now, rather than at random below */
    }
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

bool sort_keyed(struct keyed *keys, size_t count)
{
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= keys[i].key ^ keys[0].key;
        is_sorted &= keys[i].key >= keys[i - 1].key;
    }
    if (is_sorted)
        return true;
    struct keyed *spare = malloc(count * sizeof *spare);
    if (!spare)
        return false;
    struct keyed *from = keys;
    for (; varying != 0; from = from == keys ? spare : keys) {
        unsigned shift = trailing_zeros(varying);
        sort_by_digit(from, from == keys ? spare : keys, count, shift);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    if (from != keys)
        memcpy(keys, from, count * sizeof *keys);
    free(spare);
    return true;
}

/* Each cycle of the permutation is followed once, so that large items need no second array. */
static void put_in_order(uint8_t *items, size_t count, size_t item_size, struct keyed *order, uint8_t *held)
{
    for (uint32_t first = 0; first < count; first++) {
        if (order[first].index == first)
            continue;
        memcpy(held, items + first * item_size, item_size);
        uint32_t to = first;
        for (uint32_t from; (from = order[to].index) != first; to = from) {
            memcpy(items + to * item_size, items + from * item_size, item_size);
            order[to].index = to;
        }
        memcpy(items + to * item_size, held, item_size);
        order[to].index = to;
    }
}

bool sort_by_key(void *items, size_t count, size_t item_size, uint64_t (*key_of)(const void *item))
{
    uint8_t *bytes = items;
    size_t sorted = 1;
    while (sorted < count && key_of(bytes + (sorted - 1) * item_size) <= key_of(bytes + sorted * item_size))
        sorted++;
    if (sorted >= count)
        return true;
    struct keyed *order = malloc(count * sizeof *order + item_size);
    for (uint32_t i = 0; order && i < count; i++)
        order[i] = (struct keyed){key_of(bytes + i * item_size), i, 0};
    bool ok = order && sort_keyed(order, count);
    if (ok)
        put_in_order(bytes, count, item_size, order, (uint8_t *)(order + count));
    free(order);
    return ok;
}

void *allocate_zeroed(size_t count, size_t item_size)
{
    return calloc(count ? count : 1, item_size);
}
