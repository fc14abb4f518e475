/* What the readers of this folder share. Each of them reports a file that it cannot use, whether damaged or
 * of another kind, as ERROR_UNSUPPORTED. */
#ifndef JITSTACK_IMAGE_FILE_H
#define JITSTACK_IMAGE_FILE_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/search.h"
#include "os/source.h"

/* Fills the error with "cannot use NAME: CAUSE" and returns false. */
bool file_refuse(struct error *error, const char *name, const char *cause);

/* Replaces the buffer's content with a range of the file. A range that the file lacks is an error. */
bool file_read(const struct source *source, uint64_t offset, uint64_t size, struct buffer *out,
               struct error *error);

/* A cursor at an offset, which has failed already if that is past the end. */
static inline struct cursor cursor_at(struct bytes bytes, uint64_t offset)
{
    struct cursor in = cursor_over(bytes);
    cursor_skip(&in, offset);
    return in;
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

/* The 16 bytes of the GUID a-b-c-d, where d is its last 16 digits. */
#define GUID_BYTES(a, b, c, d) \
    { \
        GUID_LOW_FIRST(a), GUID_LOW_FIRST((a) >> 16), GUID_LOW_FIRST(b), GUID_LOW_FIRST(c), \
            GUID_HIGH_FIRST((d) >> 48), GUID_HIGH_FIRST((d) >> 32), GUID_HIGH_FIRST((d) >> 16), \
            GUID_HIGH_FIRST(d) \
    }
#define GUID_LOW_FIRST(word) (uint8_t)(word), (uint8_t)((word) >> 8)
#define GUID_HIGH_FIRST(word) (uint8_t)((word) >> 8), (uint8_t)(word)

static inline bool guid_equal(struct bytes bytes, const uint8_t guid[16])
{
    return bytes.size == 16 && memcmp(bytes.data, guid, 16) == 0;
}

/* How many of some sorted items have a key of at most `key`. Each item starts with its 32-bit key. */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint32_t key)
{
    size_t found;
    COUNT_LEADING(found, count, i,
                  *(const uint32_t *)(const void *)((const char *)items + i * item_size) <= key);
    return found;
}

#define vector_count_up_to(vector, key) \
    count_up_to((vector)->items, (vector)->count, sizeof(*(vector)->items), (key))

#endif
