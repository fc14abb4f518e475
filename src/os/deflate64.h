/* Unpacks a zip's entry of method 9, Deflate64, which Windows Explorer writes for large files and which
 * neither libarchive nor zlib reads. It is Deflate with a window of 64 KiB and longer matches. */
#ifndef JITSTACK_OS_DEFLATE64_H
#define JITSTACK_OS_DEFLATE64_H

#include "os/source.h"

struct deflate64;

/* For the entry whose data start at the offset. NULL if it has another method, is encrypted, or cannot be
 * read. */
struct deflate64 *deflate64_create(const struct source *zip, uint64_t offset);
void deflate64_destroy(struct deflate64 *entry);

/* Gives fewer bytes than wanted only at the end. */
size_t deflate64_read(struct deflate64 *entry, uint8_t *out, size_t wanted);
/* How far the zip has been read. */
uint64_t deflate64_position(const struct deflate64 *entry);
/* Why the entry ended early or failed its check, or NULL. */
const char *deflate64_failure(const struct deflate64 *entry);

#endif
