#include "base/buffer.h"

#include "base/vector.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void buffer_deinit(struct buffer *out)
{
    free(out->data);
    *out = (struct buffer){0};
}

uint8_t *buffer_extend(struct buffer *out, size_t size)
{
    /* The spare byte is for the NUL of buffer_string. */
    uint64_t needed = add_saturating(out->size + 1, size);
    if (!out->failed && needed > out->capacity && needed <= SIZE_MAX)
        out->data = vector_grow(out->data, &out->capacity, (size_t)needed, 1);
    if (out->failed || needed > out->capacity) {
        out->failed = true;
        return NULL;
    }
    out->size += size;
    return out->data + out->size - size;
}

void buffer_append(struct buffer *out, const void *data, size_t size)
{
    uint8_t *room = buffer_extend(out, size);
    if (room && size > 0)
        memcpy(room, data, size);
}

void buffer_fill(struct buffer *out, uint8_t byte, size_t count)
{
    uint8_t *room = buffer_extend(out, count);
    if (room)
        memset(room, byte, count);
}

void buffer_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

void buffer_format(struct buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    uint8_t *room = size > 0 ? buffer_extend(out, (size_t)size) : NULL;
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf((char *)room, (size_t)size + 1, format, arguments);
    va_end(arguments);
}

void buffer_decimal(struct buffer *out, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    buffer_append(out, digits + first, sizeof digits - first);
}

void buffer_integer(struct buffer *out, uint64_t value, size_t size)
{
    uint8_t *room = buffer_extend(out, size);
    if (room)
        store_integer(room, value, size);
}

void buffer_varuint(struct buffer *out, uint64_t value)
{
    uint8_t *at = buffer_extend(out, 10);
    if (!at)
        return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    out->size = (size_t)(at - out->data);
}

const char *buffer_string(struct buffer *out)
{
    uint8_t *end = buffer_extend(out, 0);
    if (!end)
        return "";
    *end = 0;
    return (const char *)out->data;
}
