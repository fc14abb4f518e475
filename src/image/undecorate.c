#include "image/undecorate.h"

#include "base/text.h"
#include "image/file.h"

enum {
    MOST_SCOPES = 16
};

static bool is_digit(uint8_t c)
{
    return c >= '0' && c <= '9';
}

static bool take(struct cursor *in, const char *text)
{
    bool is_next = bytes_start_with((struct bytes){in->at, cursor_left(in)}, text);
    cursor_skip(in, is_next ? strlen(text) : 0);
    return is_next;
}

/* Empty if there is none. A leading digit refers back to an earlier part. */
static struct bytes take_identifier(struct cursor *in)
{
    size_t size = 0;
    for (; size < cursor_left(in); size++) {
        uint8_t c = in->at[size];
        if (c != '_' && !is_ascii_letter(c) && !(size > 0 && is_digit(c)))
            break;
    }
    return cursor_bytes(in, size);
}

/* The name and its scopes come innermost first, each ended by '@'. A constructor has only its scopes. */
static bool write_cpp_name(struct cursor in, struct buffer *out)
{
    if (!take(&in, "?"))
        return false;
    const char *special = take(&in, "?0") ? "::" : take(&in, "?1") ? "::~" : NULL;
    struct bytes parts[MOST_SCOPES];
    size_t count = 0;
    do {
        if (count == MOST_SCOPES)
            return false;
        parts[count] = take_identifier(&in);
        if (parts[count++].size == 0 || !take(&in, "@"))
            return false;
    } while (!take(&in, "@"));

    while (count-- > 0) {
        buffer_append(out, parts[count].data, parts[count].size);
        buffer_text(out, count > 0 ? "::" : "");
    }
    if (special) {
        buffer_text(out, special);
        buffer_append(out, parts[0].data, parts[0].size);
    }
    return true;
}

static bool write_x86_c_name(struct cursor in, struct buffer *out)
{
    if (!take(&in, "_") && !take(&in, "@"))
        return false;
    struct bytes name = take_identifier(&in);
    if (take(&in, "@"))
        while (cursor_left(&in) > 0 && is_digit(*in.at))
            cursor_skip(&in, 1);
    if (name.size == 0 || cursor_left(&in) > 0)
        return false;
    buffer_append(out, name.data, name.size);
    return true;
}

void undecorate(struct bytes name, enum pe_machine machine, struct buffer *out)
{
    struct cursor in = cursor_over(name);
    if (write_cpp_name(in, out) || (machine == MACHINE_X86 && write_x86_c_name(in, out)))
        return;
    take(&in, "[COLD] ");
    name = cursor_rest(&in);
    size_t size = 0;
    while (size < name.size && !bytes_start_with((struct bytes){name.data + size, name.size - size}, "$#"))
        size++;
    buffer_append(out, name.data, size);
}
