/* Gives each distinct byte string a dense id, in order of first appearance. A zeroed table is empty. */
#ifndef JITSTACK_BASE_INTERN_H
#define JITSTACK_BASE_INTERN_H

#include "base/arena.h"
#include "base/id_map.h"
#include "base/vector.h"

struct intern {
    VECTOR(struct bytes) entries;
    struct intern_slot *slots; /* in the order of their hashes, nearly */
    size_t slot_count;
    size_t used_slots;
    uint64_t seed;
    struct arena storage;
};

void intern_deinit(struct intern *table);

/* The string's id, or NO_ID when out of memory. */
uint32_t intern_add(struct intern *table, const void *data, size_t size);

/* The same without a copy, for a string that outlives the table. */
uint32_t intern_borrow(struct intern *table, struct bytes string);

/* Gives such a string the next id without a search. No search finds it, so the caller must remember it. */
uint32_t intern_append(struct intern *table, struct bytes string);

/* Starts to fetch the memory that a search for the string will need. */
void intern_prefetch(const struct intern *table, struct bytes string);

/* The string's id, or NO_ID if it was never added. */
uint32_t intern_find(const struct intern *table, const void *data, size_t size);

static inline struct bytes intern_bytes(const struct intern *table, uint32_t id)
{
    return table->entries.items[id];
}

/* NO_ID gives the empty string. */
static inline const char *intern_string(const struct intern *table, uint32_t id)
{
    return id == NO_ID ? "" : (const char *)table->entries.items[id].data;
}

#endif
