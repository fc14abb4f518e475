/* Keeps the first of a recording's decompressed buffers, so that later passes need not decompress them. */
#ifndef JITSTACK_EVENT_UNPACKED_CACHE_H
#define JITSTACK_EVENT_UNPACKED_CACHE_H

#include "base/arena.h"
#include "base/id_map.h"
#include "base/vector.h"

/* A zeroed one is empty. */
struct unpacked_cache {
    struct id_map by_place;
    VECTOR(struct bytes) contents;
    struct arena storage;
    size_t size;
};

void unpacked_cache_deinit(struct unpacked_cache *cache);

/* Empty if it is not kept. */
struct bytes unpacked_cache_find(const struct unpacked_cache *cache, uint32_t file, uint64_t offset);

/* Room to decompress a buffer into, or NULL if the cache is full. */
uint8_t *unpacked_cache_reserve(struct unpacked_cache *cache, uint32_t file, uint64_t offset, size_t size);

/* The content must be in reserved room. */
bool unpacked_cache_keep(struct unpacked_cache *cache, uint32_t file, uint64_t offset, struct bytes content);

#endif
