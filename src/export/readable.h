/* Names, paragraphs and times for people, fitted to a terminal. */
#ifndef JITSTACK_EXPORT_READABLE_H
#define JITSTACK_EXPORT_READABLE_H

#include "model/csharp_name.h"

struct text_style {
    size_t columns; /* 0: no limit */
    bool full_names;
};

/* The columns that UTF-8 text takes in a terminal. */
size_t text_columns(const char *text);

/* What is left of a line after `used` columns: 0 if there is no limit, and otherwise at least 1. */
size_t room_after(struct text_style style, size_t used);

/* Appends the name escaped for a terminal, as a C# programmer writes it, in at most `room` columns (0: any).
 * It gives up the namespace, the arguments, the generics, outer classes and then its middle. With full_names
 * it is the frame name, uncut. A frame name alone does not tell an async method from an iterator, so where
 * there is a stack table, use write_frame_name or a name_column (export/name_column.h). */
void write_method_name(struct buffer *out, const char *frame_name, struct text_style style, size_t room);

/* The same, with the `kept` parts (enum name_part) whatever the room. */
void write_name_keeping(struct buffer *out, struct method_name name, unsigned kept, struct text_style style,
                        size_t room);

/* Wraps escaped text at spaces, continuing under the prefix's end, and ends the last line. A word that is too
 * long for a line is cut, and goes on in the next. */
void write_fitted_lines(struct buffer *out, const char *first_prefix, const char *text,
                        struct text_style style);

/* Wraps each line of finished text that is too wide. It continues under its indent, or after its "Label:". */
void write_refitted(struct buffer *out, const char *lines, struct text_style style);

struct duration_text {
    char text[24];
};

/* Three significant digits and a unit: "100 ms", "5.00 ms", "25.1 s". From 1,000 s on, whole seconds. */
struct duration_text duration_text(uint64_t nanoseconds);

#endif
