#include "export/method_table.h"

#include "base/escape.h"
#include "export/cost_text.h"
#include "export/text_layout.h"

#include <stdio.h>
#include <string.h>

enum {
    SHARE_WIDTH = 7,
    USUAL_COST_WIDTH = 11,
    LEAST_COST_WIDTH = 8,
    AMPLE_NAME_WIDTH = 60,
    LEAST_NAME_WIDTH = 28,
};

struct cost_columns cost_columns_for(const struct profile *profile, size_t count, struct text_style style)
{
    size_t needed =
        (size_t)max_u64(strlen(cost_text(profile->metric, profile->weight).text) + 1, LEAST_COST_WIDTH);
    size_t width = (size_t)max_u64(needed, USUAL_COST_WIDTH);
    if (style.columns > 0 && count * (width + SHARE_WIDTH) + AMPLE_NAME_WIDTH > style.columns)
        width = count * (needed + SHARE_WIDTH) + LEAST_NAME_WIDTH > style.columns ? 0 : needed;
    return (struct cost_columns){profile, (int)width, width + SHARE_WIDTH};
}

void write_cost_heading(struct buffer *out, struct cost_columns columns, const char *name)
{
    char heading[32];
    snprintf(heading, sizeof heading, "%s%s", name,
             columns.cost_width ? cost_heading(columns.profile->metric) : "");
    int width = columns.cost_width ? columns.cost_width : SHARE_WIDTH;
    size_t used = (size_t)max_u64(strlen(heading), (size_t)width);
    buffer_format(out, "%*s", width, heading);
    buffer_fill(out, ' ', columns.width - used);
}

void write_cost_cell(struct buffer *out, struct cost_columns columns, uint64_t cost)
{
    if (columns.cost_width)
        buffer_format(out, "%*s", columns.cost_width, cost_text(columns.profile->metric, cost).text);
    buffer_format(out, " %5.1f%%", percent(cost, columns.profile->weight));
}

const char *grade_mark(enum grade grade)
{
    return grade == GRADE_INFERRED ? " ~ " : "   ";
}

void append_rows(struct buffer *out, struct buffer *rows, struct text_style style)
{
    write_refitted(out, buffer_string(rows), style.full_names ? (struct text_style){0} : style);
    out->failed |= rows->failed;
    buffer_deinit(rows);
}

void write_inferred_note(struct buffer *out, struct text_style style)
{
    write_fitted_lines(out, "~ ",
                       "Inferred, at least in part: the trace does not prove the code's size or lifetime.",
                       style);
}

void write_cost_notes(struct buffer *out, const struct costs *costs, bool has_shown_inferred,
                      struct text_style style)
{
    const struct profile *profile = costs->profile;
    char note[200];
    if (has_shown_inferred || costs->cut_weight || costs->moved_weight)
        buffer_text(out, "\n");
    if (has_shown_inferred)
        write_inferred_note(out, style);
    if (costs->cut_weight) {
        snprintf(note, sizeof note, "%.1f%% is in stacks %s, so outer callers' totals are too low.",
                 percent(costs->cut_weight, profile->weight), cut_stacks_text(profile));
        write_fitted_lines(out, "", note, style);
    }
    if (costs->moved_weight) {
        snprintf(note, sizeof note,
                 "%.1f%% was in %s helpers and is charged to their callers (--raw keeps them).",
                 percent(costs->moved_weight, profile->weight),
                 profile->metric->hides_throw_helpers ? "the runtime's throw" : "PollGC");
        write_fitted_lines(out, "", note, style);
    }
}

/* The rows are gone through twice: first only to learn their names. */
struct table_writer {
    const struct method_table *table;
    struct cost_columns columns;
    struct name_column names;
    struct cost_list related;
    struct buffer rows;
    bool has_names;
    bool has_shown_inferred;
};

static bool write_name(struct table_writer *writer, const struct method_cost *method)
{
    if (!writer->has_names)
        return name_column_add(
            &writer->names, method->name,
            room_after(writer->table->style, 2 * writer->columns.width + GRADE_MARK_WIDTH));
    writer->has_shown_inferred |= method->grade == GRADE_INFERRED;
    buffer_text(&writer->rows, grade_mark(method->grade));
    name_column_write(&writer->names, &writer->rows, method->name);
    buffer_text(&writer->rows, "\n");
    return true;
}

static bool write_related(struct table_writer *writer, const struct method_cost *method,
                          enum relation relation)
{
    struct buffer *out = &writer->rows;
    if (!costs_related(writer->table->costs, method->id, relation, &writer->related))
        return false;
    size_t count = writer->related.methods.count;
    size_t shown = (size_t)min_u64(count, writer->table->limit);
    int width = (int)writer->columns.width;
    buffer_format(out, "%*s\n", width + (writer->columns.cost_width ? writer->columns.cost_width : width),
                  relation == RELATION_CALLERS ? "Called by" : "Calls");
    for (size_t i = 0; i < shown; i++) {
        buffer_fill(out, ' ', writer->columns.width);
        write_cost_cell(out, writer->columns, writer->related.methods.items[i].total);
        if (!write_name(writer, &writer->related.methods.items[i]))
            return false;
    }
    if (count > shown)
        buffer_format(out, "%*sand %s more\n", 2 * width + GRADE_MARK_WIDTH, "", grouped(count - shown).text);
    else if (count == 0)
        buffer_format(out, "%*snothing\n", 2 * width + GRADE_MARK_WIDTH, "");
    return true;
}

static bool write_rows(struct table_writer *writer)
{
    const struct method_table *table = writer->table;
    struct buffer *out = &writer->rows;
    out->size = 0;
    write_cost_heading(out, writer->columns, "Self");
    write_cost_heading(out, writer->columns, "Total");
    buffer_text(out, "   Method\n");
    for (size_t i = 0; i < min_u64(table->list->methods.count, table->limit); i++) {
        const struct method_cost *method = &table->list->methods.items[i];
        buffer_text(out, i > 0 && (table->shows_callers || table->shows_callees) ? "\n" : "");
        write_cost_cell(out, writer->columns, method->self);
        write_cost_cell(out, writer->columns, method->total);
        if (!write_name(writer, method) ||
            (table->shows_callers && !write_related(writer, method, RELATION_CALLERS)) ||
            (table->shows_callees && !write_related(writer, method, RELATION_CALLEES)))
            return false;
    }
    return true;
}

bool write_method_table(struct buffer *out, const struct method_table *table)
{
    const struct profile *profile = table->costs->profile;
    struct table_writer writer = {
        .table = table, .columns = cost_columns_for(profile, 2, table->style), .names.style = table->style};
    bool ok = write_rows(&writer) && name_column_learn(&writer.names, profile->stacks) &&
              name_column_settle(&writer.names);
    writer.has_names = true;
    ok = ok && write_rows(&writer);
    append_rows(out, &writer.rows, table->style);
    write_cost_notes(out, table->costs, writer.has_shown_inferred, table->style);
    name_column_deinit(&writer.names);
    vector_free(&writer.related.methods);
    return ok;
}
