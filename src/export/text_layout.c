#include "export/text_layout.h"

#include <string.h>

double percent(uint64_t part, uint64_t whole)
{
    if (part == 0 || part >= whole)
        return part == 0 ? 0 : 100;
    double share = 100.0 * (double)part / (double)whole;
    return share < 0.1 ? 0.1 : share > 99.9 ? 99.9 : share;
}

void write_wrapped(struct buffer *out, const char *indent, const char *text)
{
    enum {
        WIDTH = 100
    };
    while (*text) {
        size_t size = strcspn(text, " ");
        for (size_t next;
             text[size] && (next = size + 1 + strcspn(text + size + 1, " ")) + strlen(indent) <= WIDTH;)
            size = next;
        buffer_format(out, "%s%.*s\n", indent, (int)size, text);
        text += size + (text[size] != 0);
    }
}
