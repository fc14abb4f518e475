/* Files that compilers put inside others: a size, then the bytes, deflated. `name` is for messages. Both
 * functions replace the buffer's content. */
#ifndef JITSTACK_IMAGE_EMBEDDED_H
#define JITSTACK_IMAGE_EMBEDDED_H

#include "base/cursor.h"
#include "image/pe.h"

bool embedded_unpack_pdb(const struct pe *pe, struct buffer *out, struct error *error);
bool embedded_unpack_source(struct bytes packed, const char *name, struct buffer *out, struct error *error);

/* Fills an empty buffer from the deflated rest of the cursor, which fails unless that gives `size` bytes.
 * Memory follows what comes out, not the size that is claimed. */
bool embedded_inflate(struct cursor *in, uint32_t size, struct buffer *out);

#endif
