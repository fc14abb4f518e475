/* Builds bytes. Like a cursor it remembers failure, so an encoder writes straight down and asks once. */
#ifndef JITSTACK_BASE_BUFFER_H
#define JITSTACK_BASE_BUFFER_H

#include "base/base.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_deinit(struct buffer *out);

/* Adds `size` bytes for the caller to fill, or returns NULL. */
uint8_t *buffer_extend(struct buffer *out, size_t size);

void buffer_append(struct buffer *out, const void *data, size_t size);
void buffer_fill(struct buffer *out, uint8_t byte, size_t count);
void buffer_text(struct buffer *out, const char *text);
void buffer_format(struct buffer *out, const char *format, ...) PRINTF_LIKE(2);

void buffer_decimal(struct buffer *out, uint64_t value);

/* A little-endian integer of `size` bytes. */
void buffer_integer(struct buffer *out, uint64_t value, size_t size);

/* Seven bits a byte, lowest first, as in nettrace and Protocol Buffers. */
void buffer_varuint(struct buffer *out, uint64_t value);

/* The content with a NUL after it; empty after a failure. */
const char *buffer_string(struct buffer *out);

static inline struct bytes buffer_bytes(const struct buffer *out)
{
    return (struct bytes){out->data, out->size};
}

static inline void store_integer(uint8_t *at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (uint8_t)(value >> (8 * i));
}

#endif
