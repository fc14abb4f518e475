#include "base/intern.h"

#include "base/hash.h"

#include <string.h>

struct intern_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

void intern_deinit(struct intern *table)
{
    vector_free(&table->entries);
    free(table->slots);
    arena_deinit(&table->storage);
    *table = (struct intern){0};
}

static size_t first_slot(uint32_t hash, size_t slot_count)
{
    return (size_t)((uint64_t)hash * slot_count >> 32);
}

static uint32_t hash_of(const struct intern *table, const void *data, size_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(data, size, table->seed);
}

/* The string's slot, or the free one where it belongs. */
static struct intern_slot *find_slot(const struct intern *table, const void *data, size_t size,
                                     uint32_t *hash)
{
    *hash = hash_of(table, data, size);
    for (size_t i = first_slot(*hash, table->slot_count);; i = (i + 1) & (table->slot_count - 1)) {
        struct intern_slot *slot = &table->slots[i];
        if (!slot->id_plus_one)
            return slot;
        if (slot->hash != *hash)
            continue;
        struct bytes entry = table->entries.items[slot->id_plus_one - 1];
        if (entry.size == size && (size == 0 || memcmp(entry.data, data, size) == 0))
            return slot;
    }
}

static bool has_room(size_t slot_count, size_t entry_count)
{
    return entry_count < slot_count / 8 * 5;
}

static bool grow(struct intern *table, size_t entry_count)
{
    size_t count = 16;
    while (!has_room(count, entry_count))
        count *= 2;
    struct intern_slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    if (!table->slots)
        table->seed = seed_from_address(slots);
    for (size_t old = 0; table->slots && old < table->slot_count; old++) {
        if (!table->slots[old].id_plus_one)
            continue;
        size_t i = first_slot(table->slots[old].hash, count);
        while (slots[i].id_plus_one)
            i = (i + 1) & (count - 1);
        slots[i] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

void intern_prefetch(const struct intern *table, struct bytes string)
{
    if (table->slots)
        prefetch(&table->slots[first_slot(hash_of(table, string.data, string.size), table->slot_count)], 0);
}

uint32_t intern_find(const struct intern *table, const void *data, size_t size)
{
    uint32_t hash;
    return table->slots ? find_slot(table, data, size, &hash)->id_plus_one - 1 : NO_ID;
}

static inline uint32_t add(struct intern *table, const void *data, size_t size, bool copies)
{
    if (!has_room(table->slot_count, table->used_slots) && !grow(table, table->used_slots))
        return NO_ID;
    uint32_t hash;
    struct intern_slot *slot = find_slot(table, data, size, &hash);
    if (!slot->id_plus_one) {
        struct bytes copy = {copies ? arena_copy(&table->storage, data, size) : data, size};
        if (!copy.data || !vector_push(&table->entries, copy))
            return NO_ID;
        *slot = (struct intern_slot){hash, (uint32_t)table->entries.count};
        table->used_slots++;
    }
    return slot->id_plus_one - 1;
}

uint32_t intern_add(struct intern *table, const void *data, size_t size)
{
    return add(table, data, size, true);
}

uint32_t intern_append(struct intern *table, struct bytes string)
{
    return vector_push(&table->entries, string) ? (uint32_t)table->entries.count - 1 : NO_ID;
}

uint32_t intern_borrow(struct intern *table, struct bytes string)
{
    return add(table, string.data, string.size, false);
}
