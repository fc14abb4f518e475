#include "base/arena.h"

#include "base/machine.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_SIZE = 64 * 1024
};

struct arena_chunk {
    struct arena_chunk *previous;
    size_t size;
    _Alignas(8) uint8_t data[];
};

void arena_deinit(struct arena *arena)
{
    while (arena->chunk) {
        struct arena_chunk *previous = arena->chunk->previous;
        free(arena->chunk);
        arena->chunk = previous;
    }
    arena->used = 0;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    size_t needed = (size_t)align_up(size + 1, 8);
    if (!arena->chunk || needed > arena->chunk->size - arena->used) {
        size_t chunk_size = (size_t)max_u64(needed, CHUNK_SIZE);
        struct arena_chunk *chunk = malloc(sizeof *chunk + chunk_size);
        if (!chunk)
            return NULL;
        chunk->previous = arena->chunk;
        chunk->size = chunk_size;
        *arena = (struct arena){chunk, 0};
    }
    uint8_t *copy = arena->chunk->data + arena->used;
    arena->used += needed;
    prefetch_stream(copy, needed);
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = 0;
    return copy;
}
