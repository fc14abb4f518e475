#include "event/unpacked_cache.h"

enum {
    MOST_BYTES = 32 << 20,
    OFFSET_BITS = 40,
};

static uint64_t place_of(uint32_t file, uint64_t offset)
{
    return offset >> OFFSET_BITS || file >> (64 - OFFSET_BITS) ? UINT64_MAX
                                                               : (uint64_t)file << OFFSET_BITS | offset;
}

void unpacked_cache_deinit(struct unpacked_cache *cache)
{
    id_map_deinit(&cache->by_place);
    vector_free(&cache->contents);
    arena_deinit(&cache->storage);
}

struct bytes unpacked_cache_find(const struct unpacked_cache *cache, uint32_t file, uint64_t offset)
{
    uint32_t index = id_map_get(&cache->by_place, place_of(file, offset));
    return index == NO_ID ? (struct bytes){0} : cache->contents.items[index];
}

uint8_t *unpacked_cache_reserve(struct unpacked_cache *cache, uint32_t file, uint64_t offset, size_t size)
{
    if (size > MOST_BYTES - cache->size || place_of(file, offset) == UINT64_MAX)
        return NULL;
    cache->size += size;
    return arena_allocate(&cache->storage, size);
}

bool unpacked_cache_keep(struct unpacked_cache *cache, uint32_t file, uint64_t offset, struct bytes content)
{
    return vector_push(&cache->contents, content) &&
           id_map_put(&cache->by_place, place_of(file, offset), (uint32_t)cache->contents.count - 1);
}
