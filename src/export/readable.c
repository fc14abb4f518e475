#include "export/readable.h"

#include "base/escape.h"

#include <stdio.h>
#include <string.h>

enum {
    LONGEST_LABEL = 12
};

struct code_range {
    uint32_t first;
    uint32_t last;
    size_t columns;
};

/* Combining marks, and East Asian scripts and emoji. wcwidth would depend on the host program's locale. */
static const struct code_range unusual_widths[] = {
    {0x300, 0x36f, 0},    {0x1100, 0x115f, 2}, {0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0},
    {0x200b, 0x200f, 0},  {0x20d0, 0x20ff, 0}, {0x231a, 0x231b, 2},   {0x23e9, 0x23f3, 2},
    {0x2614, 0x27bf, 2},  {0x2b1b, 0x2b55, 2}, {0x2e80, 0xa4cf, 2},   {0xa960, 0xa97f, 2},
    {0xac00, 0xd7a3, 2},  {0xf900, 0xfaff, 2}, {0xfe00, 0xfe0f, 0},   {0xfe10, 0xfe6f, 2},
    {0xff01, 0xff60, 2},  {0xffe0, 0xffe6, 2}, {0x16fe0, 0x1b2ff, 2}, {0x1f000, 0x1faff, 2},
    {0x20000, 0x3ffff, 2}};

/* Steps over one character, and gives its columns. */
static size_t next_character(const char **at, const char *end)
{
    uint32_t code = (uint8_t) * (*at)++;
    size_t following = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : code >= 0xc0 ? 1 : 0;
    if (following == 0)
        return 1;
    for (code &= 0x3fU >> following; following > 0 && *at < end && ((uint8_t) * *at & 0xc0) == 0x80;
         following--)
        code = code << 6 | ((uint8_t) * (*at)++ & 0x3fU);
    for (size_t i = 0; following == 0 && i < COUNT_OF(unusual_widths); i++)
        if (code >= unusual_widths[i].first && code <= unusual_widths[i].last)
            return unusual_widths[i].columns;
    return 1;
}

static size_t columns_between(const char *at, const char *end)
{
    size_t columns = 0;
    while (at < end)
        columns += next_character(&at, end);
    return columns;
}

/* The end of as much text as fits. */
static const char *end_of_columns(const char *at, const char *end, size_t columns)
{
    for (const char *next = at; at < end; at = next) {
        size_t width = next_character(&next, end);
        if (width > columns)
            break;
        columns -= width;
    }
    return at;
}

size_t text_columns(const char *text)
{
    return columns_between(text, text + strlen(text));
}

size_t room_after(struct text_style style, size_t used)
{
    return style.columns == 0 ? 0 : style.columns > used ? style.columns - used : 1;
}

/* Most of the room goes to the end, where the method is. */
static void write_without_middle(struct buffer *out, const char *text, size_t note_columns, size_t room)
{
    if (room <= 3) {
        buffer_fill(out, '.', room);
        return;
    }
    const char *end = text + strlen(text);
    size_t kept = room - 3;
    size_t head = (kept - (size_t)min_u64(kept, note_columns)) / 3;
    const char *tail = text;
    for (size_t left = columns_between(text, end); left > kept - head;)
        left -= next_character(&tail, end);
    buffer_append(out, text, (size_t)(end_of_columns(text, end, head) - text));
    buffer_text(out, "...");
    buffer_text(out, tail);
}

void write_name_keeping(struct buffer *out, struct method_name name, unsigned kept, struct text_style style,
                        size_t room)
{
    static const unsigned choices[] = {
        NAME_USUAL, NAME_USUAL & ~NAME_NAMESPACE, NAME_SHORT | NAME_GENERICS, NAME_SHORT, NAME_PARENTHESES,
        0};
    if (style.full_names) {
        escape_text(out, ESCAPE_TERMINAL, name.frame_name);
        return;
    }
    struct buffer plain = {0};
    struct buffer escaped = {0};
    size_t note_size = 0;
    bool fits = false;
    for (size_t i = 0; !fits && i < COUNT_OF(choices); i++) {
        plain.size = escaped.size = 0;
        note_size = write_csharp_name(&plain, name, choices[i] | kept);
        escape_text(&escaped, ESCAPE_TERMINAL, buffer_string(&plain));
        fits = room == 0 || text_columns(buffer_string(&escaped)) <= room;
    }
    if (fits)
        buffer_text(out, buffer_string(&escaped));
    else
        write_without_middle(out, buffer_string(&escaped), note_size, room);
    out->failed |= plain.failed || escaped.failed;
    buffer_deinit(&plain);
    buffer_deinit(&escaped);
}

void write_method_name(struct buffer *out, const char *frame_name, struct text_style style, size_t room)
{
    write_name_keeping(out, (struct method_name){.frame_name = frame_name}, 0, style, room);
}

/* The line has `used` columns already. */
static void wrap(struct buffer *out, const char *at, const char *end, size_t used, struct text_style style)
{
    size_t indent = used > style.columns / 2 ? (size_t)min_u64(2, style.columns / 4) : used;
    for (;; used = indent) {
        size_t room = style.columns == 0 ? SIZE_MAX : style.columns - (size_t)min_u64(used, style.columns);
        const char *stop = end_of_columns(at, end, room);
        const char *space = stop;
        while (space > at && space < end && *space != ' ')
            space--;
        if (space > at || used > indent)
            stop = space;
        else if (stop == at && at < end)
            next_character(&stop, end);
        const char *last = stop;
        while (last > at && last[-1] == ' ')
            last--;
        buffer_append(out, at, (size_t)(last - at));
        buffer_text(out, "\n");
        for (at = stop; at < end && *at == ' ';)
            at++;
        if (at == end)
            return;
        buffer_fill(out, ' ', indent);
    }
}

void write_fitted_lines(struct buffer *out, const char *first_prefix, const char *text,
                        struct text_style style)
{
    size_t used = text_columns(first_prefix);
    if (style.columns > 0 && used > style.columns) {
        wrap(out, first_prefix, first_prefix + strlen(first_prefix), 0, style);
        used = 0;
    } else {
        buffer_text(out, first_prefix);
    }
    wrap(out, text, text + strlen(text), used, style);
}

void write_refitted(struct buffer *out, const char *lines, struct text_style style)
{
    while (*lines) {
        const char *end = lines + strcspn(lines, "\n");
        size_t label = strcspn(lines, ":\n");
        size_t prefix =
            label < LONGEST_LABEL && lines[label] == ':' && lines[label + 1] == ' ' ? label + 1 : 0;
        prefix += strspn(lines + prefix, " ");
        if (style.columns > 0 && prefix > style.columns / 2 && columns_between(lines, end) > style.columns) {
            lines += strspn(lines, " ");
            prefix = 0;
        }
        buffer_append(out, lines, prefix);
        wrap(out, lines + prefix, end, columns_between(lines, lines + prefix), style);
        lines = end + (*end == '\n');
    }
}

struct duration_text duration_text(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct duration_text result;
    double value = (double)nanoseconds;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    if (value >= 999.5)
        snprintf(result.text, sizeof result.text, "%.20s s", grouped((uint64_t)(value + 0.5)).text);
    else
        snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}
