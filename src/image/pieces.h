/* A file's bytes, read when first asked for. Most of a large DLL is code, and few runs look at it. */
#ifndef JITSTACK_IMAGE_PIECES_H
#define JITSTACK_IMAGE_PIECES_H

#include "os/source.h"

struct pieces;

/* For the first `size` bytes. A small file is read at once, and a large one is kept open. NULL on failure. */
struct pieces *pieces_create(const struct source *source, uint64_t size, struct error *error);
void pieces_destroy(struct pieces *pieces);

/* The whole range, which holds as long as the pieces do, or no bytes. */
struct bytes pieces_get(struct pieces *pieces, uint64_t offset, uint64_t size);

/* False if some range could not be read. A file that has been changed is read no further. */
bool pieces_check(const struct pieces *pieces, struct error *error);

#endif
