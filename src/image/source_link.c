#include "image/source_link.h"

#include "base/text.h"
#include "image/file.h"

#include <stdlib.h>

struct search {
    struct cursor in;
    const char *path;
    size_t best; /* 1 more than the length of the longest match, or 0 */
    struct buffer key;
    struct buffer value;
    struct buffer *url;
};

static bool is_one_of(uint8_t byte, const char *set)
{
    return byte != 0 && strchr(set, byte);
}

/* The next byte that is not white space, without taking it. */
static uint8_t peek(struct cursor *in)
{
    while (cursor_left(in) > 0 && is_one_of(*in->at, " \t\r\n"))
        cursor_skip(in, 1);
    return cursor_left(in) > 0 ? *in->at : 0;
}

static bool take(struct cursor *in, uint8_t mark)
{
    return peek(in) == mark && cursor_u8(in);
}

static void expect(struct cursor *in, uint8_t mark)
{
    if (!take(in, mark))
        cursor_fail(in);
}

static uint32_t read_code_unit(struct cursor *in)
{
    char digits[5] = {0};
    for (size_t i = 0; i < 4; i++)
        digits[i] = (char)cursor_u8(in);
    if (strspn(digits, "0123456789abcdefABCDEF") != 4)
        cursor_fail(in);
    return (uint32_t)strtoul(digits, NULL, 16);
}

static void read_code_point(struct cursor *in, struct buffer *out)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    uint32_t code = read_code_unit(in);
    if ((code & 0xfc00) == 0xd800 && bytes_start_with((struct bytes){in->at, cursor_left(in)}, "\\u")) {
        cursor_skip(in, 2);
        code = 0x10000 + ((code & 0x3ff) << 10 | (read_code_unit(in) & 0x3ff));
    }
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    buffer_integer(out, leads[more] | code >> 6 * more, 1);
    while (more-- > 0)
        buffer_integer(out, 0x80 | (code >> 6 * more & 0x3f), 1);
}

static void read_string(struct cursor *in, struct buffer *out)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    out->size = 0;
    expect(in, '"');
    for (uint8_t byte = cursor_u8(in); cursor_ok(in) && byte != '"'; byte = cursor_u8(in)) {
        uint8_t letter = byte == '\\' ? cursor_u8(in) : 0;
        if (byte != '\\')
            buffer_fill(out, byte, 1);
        else if (letter == 'u')
            read_code_point(in, out);
        else if (is_one_of(letter, letters))
            buffer_append(out, &meanings[strchr(letters, letter) - letters], 1);
        else
            cursor_fail(in);
    }
}

static void skip_value(struct search *search)
{
    struct cursor *in = &search->in;
    for (size_t depth = 0; cursor_ok(in) && (depth > 0 || !is_one_of(peek(in), ",}"));) {
        uint8_t byte = peek(in);
        depth += is_one_of(byte, "{[");
        depth -= is_one_of(byte, "}]");
        if (byte == '"')
            read_string(in, &search->value);
        else
            cursor_skip(in, 1);
    }
}

static void write_escaped_path(const char *path, struct buffer *url)
{
    for (; *path; path++) {
        uint8_t byte = *path == '\\' ? '/' : (uint8_t)*path;
        if (is_ascii_letter(byte) || is_one_of(byte, "0123456789-._~/"))
            buffer_fill(url, byte, 1);
        else
            buffer_format(url, "%%%02X", byte);
    }
}

static void read_mapping(struct search *search)
{
    read_string(&search->in, &search->value);
    struct buffer *key = &search->key;
    bool is_prefix = key->size > 0 && key->data[key->size - 1] == '*';
    key->size -= is_prefix;
    struct bytes path = bytes_of(search->path);
    if (is_prefix)
        path.size = (size_t)min_u64(path.size, key->size);
    const char *value = buffer_string(&search->value);
    const char *star = strchr(value, '*');
    if (key->size < search->best || (star && !is_prefix) || !text_equal_folded(path, buffer_string(key)))
        return;
    search->best = key->size + 1;
    search->url->size = 0;
    buffer_append(search->url, value, star ? (size_t)(star - value) : strlen(value));
    if (star) {
        write_escaped_path(search->path + path.size, search->url);
        buffer_text(search->url, star + 1);
    }
}

/* Calls `read_member` at each value, with its key in the search. */
static void read_object(struct search *search, void (*read_member)(struct search *search))
{
    expect(&search->in, '{');
    while (peek(&search->in) == '"') {
        read_string(&search->in, &search->key);
        expect(&search->in, ':');
        read_member(search);
        if (!take(&search->in, ','))
            break;
    }
    expect(&search->in, '}');
}

static void read_top_member(struct search *search)
{
    if (bytes_equal(buffer_bytes(&search->key), "documents"))
        read_object(search, read_mapping);
    else
        skip_value(search);
}

bool source_link_find(struct bytes json, const char *path, const char *name, struct buffer *url,
                      struct error *error)
{
    struct search search = {cursor_at(json, bytes_start_with(json, "\xef\xbb\xbf") ? 3 : 0), path,
                            .url = url};
    url->size = 0;
    read_object(&search, read_top_member);
    bool ok = !search.key.failed && !search.value.failed && !url->failed;
    buffer_deinit(&search.key);
    buffer_deinit(&search.value);
    return ok && (cursor_ok(&search.in) || file_refuse(error, name, "its Source Link map is damaged"));
}
