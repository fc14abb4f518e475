/* Memory that never moves and is freed all at once. A zeroed arena is empty. */
#ifndef JITSTACK_BASE_ARENA_H
#define JITSTACK_BASE_ARENA_H

#include "base/base.h"

struct arena {
    struct arena_chunk *chunk;
    size_t used;
};

void arena_deinit(struct arena *arena);

/* A copy with a NUL after it, aligned to 8 bytes, or NULL. */
void *arena_copy(struct arena *arena, const void *data, size_t size);

#endif
