#include "base/text.h"

#include "base/cursor.h"

#include <string.h>

static bool open_conversion(iconv_t *conversion, const char *to, const char *from, struct error *error)
{
    iconv_t opened = iconv_open(to, from);
    if ((intptr_t)opened == -1)
        return error_from_errno(error, "convert text from", from);
    *conversion = opened;
    return true;
}

bool text_converter_init(struct text_converter *converter, struct error *error)
{
    *converter = (struct text_converter){0};
    return open_conversion(&converter->from_utf16, "UTF-8", "UTF-16LE", error) &&
           open_conversion(&converter->to_utf16, "UTF-16LE", "UTF-8", error);
}

void text_converter_deinit(struct text_converter *converter)
{
    if (converter->from_utf16)
        iconv_close(converter->from_utf16);
    if (converter->to_utf16)
        iconv_close(converter->to_utf16);
    buffer_deinit(&converter->wide);
    *converter = (struct text_converter){0};
}

static void convert(iconv_t conversion, struct bytes text, size_t unit, const char *replacement,
                    struct buffer *out)
{
    size_t room = text.size * 3;
    char *to = (char *)buffer_extend(out, room);
    char *from = (char *)text.data;
    size_t left = text.size;
    if (!to)
        return;
    while (left > 0 && iconv(conversion, &from, &left, &to, &room) == (size_t)-1) {
        size_t skipped = (size_t)min_u64(unit, left);
        from += skipped;
        left -= skipped;
        for (const char *byte = replacement; *byte; byte++, room--)
            *to++ = *byte;
    }
    out->size -= room;
}

void text_to_utf16(struct text_converter *converter, struct bytes text, struct buffer *out)
{
    convert(converter->to_utf16, text, 1, "\xfd\xff", out);
}

/* Nearly all names are ASCII, for which iconv takes ten times as long. */
static bool copy_if_ascii(struct bytes wide, struct buffer *out)
{
    size_t count = wide.size / 2;
    uint8_t *to = buffer_extend(out, count);
    if (!to)
        return false;
    unsigned beyond = wide.size % 2;
    for (size_t i = 0; i < count; i++) {
        beyond |= (wide.data[2 * i] & 0x80U) | wide.data[2 * i + 1];
        to[i] = wide.data[2 * i];
    }
    out->size -= beyond ? count : 0;
    return !beyond;
}

void text_to_utf8(struct text_converter *converter, enum encoding encoding, struct bytes text,
                  struct buffer *out)
{
    if (encoding == ENCODING_UTF8) { /* the round trip is what validates it */
        converter->wide.size = 0;
        text_to_utf16(converter, text, &converter->wide);
        out->failed |= converter->wide.failed;
        text = buffer_bytes(&converter->wide);
    }
    if (!copy_if_ascii(text, out))
        convert(converter->from_utf16, text, 2, "\xef\xbf\xbd", out);
}

struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

bool utf16_starts_with(struct bytes text, const char *ascii)
{
    size_t size = strlen(ascii);
    for (size_t i = 0; i < size; i++)
        if (2 * i + 1 >= text.size || load_u16(text.data + 2 * i) != (uint8_t)ascii[i])
            return false;
    return true;
}

bool bytes_equal(struct bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && (bytes.size == 0 || memcmp(bytes.data, text, bytes.size) == 0);
}

bool text_equal_folded(struct bytes bytes, const char *text)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (!text[i] || fold_case(bytes.data[i]) != fold_case((uint8_t)text[i]))
            return false;
    return text[bytes.size] == 0;
}

int text_compare_folded(const char *a, const char *b)
{
    for (; *a && fold_case((uint8_t)*a) == fold_case((uint8_t)*b); a++)
        b++;
    return COMPARE(fold_case((uint8_t)*a), fold_case((uint8_t)*b));
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text);
    size_t wanted = strlen(suffix);
    return size >= wanted && text_equal_folded(bytes_of(text + size - wanted), suffix);
}

bool text_contains(const char *text, const char *part)
{
    struct bytes whole = bytes_of(text);
    size_t wanted = strlen(part);
    for (size_t i = 0; i + wanted <= whole.size; i++)
        if (text_equal_folded((struct bytes){whole.data + i, wanted}, part))
            return true;
    return false;
}

const char *path_base_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

struct bytes path_module_name(const char *path)
{
    /* As in PerfView, a driver keeps its ".sys". */
    static const char *const extensions[] = {".dll", ".exe"};
    const char *base = path_base_name(path);
    struct bytes name = bytes_of(base);
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (text_ends_with(base, extensions[i]))
            name.size -= strlen(extensions[i]);
    return name;
}

void text_file_to_utf8(struct text_converter *converter, struct bytes content, struct buffer *out)
{
    if (content.size >= 3 && memcmp(content.data, "\xef\xbb\xbf", 3) == 0)
        text_to_utf8(converter, ENCODING_UTF8, (struct bytes){content.data + 3, content.size - 3}, out);
    else if (content.size >= 2 && memcmp(content.data, "\xff\xfe", 2) == 0)
        text_to_utf8(converter, ENCODING_UTF16, (struct bytes){content.data + 2, content.size - 2}, out);
    else
        text_to_utf8(converter, ENCODING_UTF8, content, out);
}
