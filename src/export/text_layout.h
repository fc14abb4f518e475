/* Shares and paragraphs, as text for people shows them. */
#ifndef JITSTACK_EXPORT_TEXT_LAYOUT_H
#define JITSTACK_EXPORT_TEXT_LAYOUT_H

#include "base/buffer.h"

/* Rounded, but never to 0 or 100 unless that is exact. */
double percent(uint64_t part, uint64_t whole);

enum {
    PARAGRAPH_WIDTH = 100
};

/* A paragraph, broken into lines that each start with `indent`. */
void write_wrapped(struct buffer *out, const char *indent, const char *text);

#endif
