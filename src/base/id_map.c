#include "base/id_map.h"

#include <stdlib.h>
#include <string.h>

void id_map_deinit(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}

void id_map_clear(struct id_map *map)
{
    if (map->slots)
        memset(map->slots, 0, (map->mask + 1) * sizeof *map->slots);
    map->count = 0;
}

static bool grow(struct id_map *map)
{
    size_t old_size = map->slots ? map->mask + 1 : 0;
    size_t size = old_size ? old_size * 2 : 16;
    struct id_map grown = {calloc(size, sizeof(struct id_slot)), size - 1, map->count, map->seed};
    if (!grown.slots)
        return false;
    if (old_size == 0)
        grown.seed = seed_from_address(grown.slots);
    for (size_t i = 0; i < old_size; i++)
        if (map->slots[i].id_plus_one)
            *id_map_slot(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool id_map_put(struct id_map *map, uint64_t key, uint32_t id)
{
    if ((!map->slots || map->count >= map->mask / 4 * 3) && !grow(map))
        return false;
    struct id_slot *slot = id_map_slot(map, key);
    map->count += !slot->id_plus_one;
    *slot = (struct id_slot){key, id + 1};
    return true;
}

void id_map_remove(struct id_map *map, uint64_t key)
{
    if (id_map_get(map, key) == NO_ID)
        return;
    size_t hole = (size_t)(id_map_slot(map, key) - map->slots);
    /* A search ends at a free slot, so the keys whose search passes the hole move up. */
    for (size_t i = (hole + 1) & map->mask; map->slots[i].id_plus_one; i = (i + 1) & map->mask) {
        if (((i - id_map_home(map, map->slots[i].key)) & map->mask) >= ((i - hole) & map->mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole] = (struct id_slot){0};
    map->count--;
}
