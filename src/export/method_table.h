/* Methods and their costs as a table of text, and the pieces that other such tables share. */
#ifndef JITSTACK_EXPORT_METHOD_TABLE_H
#define JITSTACK_EXPORT_METHOD_TABLE_H

#include "export/name_column.h"
#include "model/costs.h"

struct method_table {
    const struct costs *costs;
    const struct cost_list *list;
    size_t limit; /* of the list's rows, and of each one's callers and callees */
    bool shows_callers;
    bool shows_callees;
    struct text_style style;
};

/* The heading, the rows, and the notes on them. */
bool write_method_table(struct buffer *out, const struct method_table *table);

/* A column holds a cost and its share. A narrow table has room only for the share. */
struct cost_columns {
    const struct profile *profile;
    int cost_width;
    size_t width; /* of one column */
};

struct cost_columns cost_columns_for(const struct profile *profile, size_t count, struct text_style style);
void write_cost_heading(struct buffer *out, struct cost_columns columns, const char *name);
void write_cost_cell(struct buffer *out, struct cost_columns columns, uint64_t cost);

/* What comes before a name: " ~ " if it is inferred. */
enum {
    GRADE_MARK_WIDTH = 3
};
const char *grade_mark(enum grade grade);

/* Appends finished rows and frees them. Only whole frame names may make a line too wide. */
void append_rows(struct buffer *out, struct buffer *rows, struct text_style style);

void write_inferred_note(struct buffer *out, struct text_style style);
void write_cost_notes(struct buffer *out, const struct costs *costs, bool has_shown_inferred,
                      struct text_style style);

#endif
