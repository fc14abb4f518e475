/* Reads little-endian fields from untrusted bytes. A read past the end gives zero and is remembered, so a
 * decoder reads straight down and asks cursor_ok once. */
#ifndef JITSTACK_BASE_CURSOR_H
#define JITSTACK_BASE_CURSOR_H

#include "base/base.h"

#include <string.h>

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline uint16_t load_u16(const uint8_t *p)
{
    return (uint16_t)(p[0] | p[1] << 8);
}

static inline uint32_t load_u32(const uint8_t *p)
{
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static inline uint64_t load_u64(const uint8_t *p)
{
    return load_u32(p) | (uint64_t)load_u32(p + 4) << 32;
}

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){bytes.data, bytes.data ? bytes.data + bytes.size : NULL, false};
}

static inline bool cursor_ok(const struct cursor *in)
{
    return !in->failed;
}

static inline size_t cursor_left(const struct cursor *in)
{
    return (size_t)(in->end - in->at);
}

static inline void cursor_fail(struct cursor *in)
{
    in->at = in->end;
    in->failed = true;
}

/* The next `size` bytes, or no bytes if there are fewer. */
static inline struct bytes cursor_bytes(struct cursor *in, uint64_t size)
{
    struct bytes taken = {in->at, 0};
    if (size > cursor_left(in)) {
        cursor_fail(in);
    } else if (size > 0) {
        taken.size = (size_t)size;
        in->at += size;
    }
    return taken;
}

static inline void cursor_skip(struct cursor *in, uint64_t size)
{
    cursor_bytes(in, size);
}

static inline struct bytes cursor_rest(struct cursor *in)
{
    return cursor_bytes(in, cursor_left(in));
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    struct bytes field = cursor_bytes(in, 1);
    return field.size ? field.data[0] : 0;
}

static inline uint16_t cursor_u16(struct cursor *in)
{
    struct bytes field = cursor_bytes(in, 2);
    return field.size ? load_u16(field.data) : 0;
}

static inline uint32_t cursor_u32(struct cursor *in)
{
    struct bytes field = cursor_bytes(in, 4);
    return field.size ? load_u32(field.data) : 0;
}

static inline uint64_t cursor_u64(struct cursor *in)
{
    struct bytes field = cursor_bytes(in, 8);
    return field.size ? load_u64(field.data) : 0;
}

static inline uint64_t cursor_pointer(struct cursor *in, unsigned pointer_size)
{
    return pointer_size == 4 ? cursor_u32(in) : cursor_u64(in);
}

/* Seven bits a byte, lowest first. */
static inline uint64_t cursor_varuint(struct cursor *in)
{
    if (in->at != in->end && *in->at < 0x80)
        return *in->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at != in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(in);
    return 0;
}

/* A NUL-ended UTF-16 string, without its NUL. */
struct bytes cursor_utf16z(struct cursor *in);

/* A NUL-ended 8-bit string, without its NUL. */
static inline struct bytes cursor_stringz(struct cursor *in)
{
    const uint8_t *nul = cursor_left(in) ? memchr(in->at, 0, cursor_left(in)) : NULL;
    struct bytes text = cursor_bytes(in, nul ? (size_t)(nul - in->at) : cursor_left(in));
    cursor_skip(in, 1);
    return text;
}

#endif
