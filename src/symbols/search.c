#include "symbols/search.h"

#include "base/escape.h"
#include "base/text.h"
#include "os/folder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool warner_say(struct warner warner, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return warner.warn(warner.context, text);
}

static bool note_outcome(struct search *search, enum file_state state, const struct error *note,
                         bool is_expected)
{
    if (state == FILE_UNUSABLE && note->kind == ERROR_OUT_OF_MEMORY)
        return false;
    bool is_better = state > search->state || (state == search->state && search->is_expected && !is_expected);
    if (is_better) {
        search->state = state;
        search->note = *note;
        search->is_expected = is_expected;
    }
    return true;
}

bool search_offer(struct search *search, struct source *source, bool is_expected)
{
    struct error note = {0};
    struct printable name = printable(source->name);
    enum file_state state = search->judge(search->context, &source, &note);
    source_destroy(source);
    if (state != FILE_UNUSABLE)
        error_set(&note, ERROR_UNSUPPORTED, "%s", name.text);
    return note_outcome(search, state, &note, is_expected);
}

bool search_note_failure(struct search *search, const struct error *error)
{
    return note_outcome(search, FILE_UNUSABLE, error, false);
}

bool search_offer_path(struct search *search, const char *path, bool is_expected)
{
    struct error note = {0};
    if (search_is_over(search) || !path_is_file(path))
        return true;
    struct source *source = source_open(path, &note);
    return source ? search_offer(search, source, is_expected)
                  : note_outcome(search, FILE_UNUSABLE, &note, is_expected);
}

void write_path_beside(const char *other_path, const char *name, struct buffer *out)
{
    if (is_safe_file_name(name))
        buffer_format(out, "%.*s%s", (int)(path_base_name(other_path) - other_path), other_path, name);
}

bool is_safe_file_name(const char *name)
{
    size_t size = strlen(name);
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f || strchr("/\\:*?\"<>|", *at))
            return false;
    return size > 0 && size <= 200 && name[0] != '.' && name[size - 1] != '.' && name[size - 1] != ' ';
}
