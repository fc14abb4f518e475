/* A hash table from 64-bit keys to 32-bit ids. A zeroed one is empty. It cannot be iterated, so no output
 * order depends on a hash. */
#ifndef JITSTACK_BASE_ID_MAP_H
#define JITSTACK_BASE_ID_MAP_H

#include "base/base.h"

struct id_slot {
    uint64_t key;
    uint32_t id_plus_one;
};

struct id_map {
    struct id_slot *slots;
    size_t mask;
    size_t count;
    uint64_t seed;
};

void id_map_deinit(struct id_map *map);

/* Empties it, and keeps its memory. */
void id_map_clear(struct id_map *map);

/* Sets the key's id, replacing an earlier one. */
bool id_map_put(struct id_map *map, uint64_t key, uint32_t id);

void id_map_remove(struct id_map *map, uint64_t key);

static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t mix_bits(uint64_t key)
{
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
    return key ^ key >> 32;
}

/* Where the system puts memory differs from run to run, so no input can be made whose keys all collide. */
static inline uint64_t seed_from_address(const void *address)
{
    return mix_bits((uintptr_t)address) | 1;
}

static inline size_t id_map_home(const struct id_map *map, uint64_t key)
{
    return (size_t)((mix_bits(key) * map->seed >> 32) * (map->mask + 1) >> 32);
}

/* The key's slot, or the free one where it belongs. */
static inline struct id_slot *id_map_slot(const struct id_map *map, uint64_t key)
{
    size_t i = id_map_home(map, key);
    while (map->slots[i].id_plus_one && map->slots[i].key != key)
        i = (i + 1) & map->mask;
    return &map->slots[i];
}

/* The key's id, or NO_ID. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
    return map->slots ? id_map_slot(map, key)->id_plus_one - 1 : NO_ID;
}

#endif
