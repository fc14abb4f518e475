#include "base/query_strings.h"

#include "base/base.h"

#include <string.h>

enum {
    DOT_COUNT = 3,
    LONGEST_SEARCH = 4096,
};

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static size_t end_of_word(const char *text, size_t at, size_t size)
{
    while (at < size && !is_one_of(text[at], " \t\r\n\""))
        at++;
    return at;
}

/* .NET prints a Uri with its spaces unescaped, so a query goes on to the last "&name=" of its line. */
static size_t end_of_query(const char *text, size_t start, size_t size)
{
    size_t last = start;
    bool is_in_name = false;
    for (size_t at = start; at < size && at - last < LONGEST_SEARCH && text[at] != '\n'; at++) {
        last = is_in_name && text[at] == '=' ? at : last;
        is_in_name = text[at] == '&' || (is_in_name && !is_one_of(text[at], " ="));
    }
    size_t end = end_of_word(text, last, size);
    while (end > start && is_one_of(text[end - 1], "'.,:)>"))
        end--;
    return end;
}

size_t hide_query_strings(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size;) {
        size_t end = end_of_word(text, at, size);
        size_t last_equals = end;
        while (last_equals > at && text[last_equals - 1] != '=')
            last_equals--;
        /* The marks in "why?", "C#" and the Windows path \\?\C:\a=b begin no query. */
        size_t mark = at;
        for (bool is_url = false; mark + 1 < end; mark++) {
            is_url |= text[mark] == ':' && text[mark + 1] == '/';
            if (text[mark] == '#' ? is_url
                                  : text[mark] == '?' && !is_one_of(text[mark + 1], "\\?") &&
                                        (is_url || mark < last_equals))
                break;
        }
        bool has_query = mark + 1 < end;
        size_t shown = (has_query ? mark + 1 : (size_t)min_u64(end + 1, size)) - at;
        end = has_query ? end_of_query(text, mark + 1, size) : at + shown;
        size_t dots = (size_t)min_u64(end - at - shown, DOT_COUNT);
        memmove(text + kept, text + at, shown);
        memset(text + kept + shown, '.', dots);
        kept += shown + dots;
        at = end;
    }
    return kept;
}
