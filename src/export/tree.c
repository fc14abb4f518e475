#include "export/tree.h"

#include "base/escape.h"
#include "export/causes.h"
#include "export/method_table.h"
#include "model/call_tree.h"

#include <string.h>

static const char RECURSIVE[] = " (recursive)";

struct tree_writer {
    struct call_tree tree;
    struct text_style style;
    struct cost_columns columns;
    struct name_column names;
    size_t *levels; /* by row: how many branches lead to it */
    size_t deepest_level;
    struct buffer rows;
    bool has_shown_inferred;
};

static size_t indent_of(const struct tree_writer *writer, size_t level)
{
    return 2 * (size_t)min_u64(level, writer->deepest_level);
}

/* Only a branch is indented, and by no more than a third of the names' room. */
static bool place_rows(struct tree_writer *writer)
{
    size_t count = writer->tree.rows.count;
    size_t used = 2 * writer->columns.width + GRADE_MARK_WIDTH;
    writer->deepest_level =
        writer->style.columns ? (size_t)max_u64(room_after(writer->style, used) / 6, 2) : SIZE_MAX;
    size_t *by_depth = allocate_zeroed(count, sizeof *by_depth);
    writer->levels = allocate_zeroed(count, sizeof *writer->levels);
    bool ok = by_depth && writer->levels;
    for (size_t i = 0; ok && i < count; i++) {
        const struct tree_row *row = &writer->tree.rows.items[i];
        by_depth[row->depth] = row->depth == 0 ? 0 : by_depth[row->depth - 1] + !row->is_only_callee;
        writer->levels[i] = by_depth[row->depth];
        size_t others =
            used + indent_of(writer, writer->levels[i]) + 2 + (row->is_recursive ? strlen(RECURSIVE) : 0);
        ok = name_column_add(&writer->names, row->method.name, room_after(writer->style, others));
    }
    free(by_depth);
    return ok;
}

static void write_row(struct tree_writer *writer, const struct tree_row *row, size_t level)
{
    size_t indent = indent_of(writer, level);
    struct buffer *out = &writer->rows;
    if (row->skipped) {
        buffer_fill(out, ' ', 2 * writer->columns.width + GRADE_MARK_WIDTH + indent + 2);
        buffer_format(out, "(%s frame%s)\n", grouped(row->skipped).text, plural(row->skipped));
    }
    write_cost_cell(out, writer->columns, row->method.self);
    write_cost_cell(out, writer->columns, row->method.total);
    writer->has_shown_inferred |= row->method.grade == GRADE_INFERRED;
    buffer_text(out, grade_mark(row->method.grade));
    if (level > writer->deepest_level)
        buffer_format(out, "%*zu ", (int)indent - 1, level);
    else
        buffer_fill(out, ' ', indent);
    buffer_text(out, row->is_only_callee ? "  " : "+ ");
    name_column_write(&writer->names, out, row->method.name);
    buffer_format(out, "%s\n", row->is_recursive ? RECURSIVE : "");
}

bool write_tree(struct buffer *out, const struct costs *costs, size_t limit, struct text_style style)
{
    struct tree_writer writer = {
        .style = style, .columns = cost_columns_for(costs->profile, 2, style), .names.style = style};
    bool ok = call_tree_build(&writer.tree, costs, limit) && place_rows(&writer) &&
              name_column_learn(&writer.names, costs->profile->stacks) && name_column_settle(&writer.names);
    write_cost_heading(&writer.rows, writer.columns, "Self");
    write_cost_heading(&writer.rows, writer.columns, "Total");
    buffer_text(&writer.rows, "   Call tree\n");
    for (size_t i = 0; ok && i < writer.tree.rows.count; i++)
        write_row(&writer, &writer.tree.rows.items[i], writer.levels[i]);
    append_rows(out, &writer.rows, style);
    if (writer.tree.is_pruned)
        write_fitted_lines(out, "", "Smaller branches are left out; -n 0 shows all.", style);
    write_cost_notes(out, costs, writer.has_shown_inferred, style);
    name_column_deinit(&writer.names);
    vector_free(&writer.tree.rows);
    free(writer.levels);
    return ok;
}

bool write_tree_json(struct json *json, const struct costs *costs, size_t limit)
{
    struct call_tree tree;
    bool ok = call_tree_build(&tree, costs, limit);
    json_boolean(json, "tree_is_pruned", tree.is_pruned);
    json_open(json, "tree", '[');
    for (size_t i = 0; ok && i < tree.rows.count; i++) {
        const struct tree_row *row = &tree.rows.items[i];
        json_open(json, NULL, '{');
        json_string(json, "name", row->method.name);
        json_string(json, "grade", grade_key(row->method.grade));
        json_unsigned(json, "total", row->method.total);
        json_unsigned(json, "self", row->method.self);
        json_boolean(json, "recursive", row->is_recursive);
        json_unsigned(json, "skipped_callers", row->skipped);
        json_open(json, "children", '[');
        uint32_t next_depth = i + 1 < tree.rows.count ? tree.rows.items[i + 1].depth : 0;
        for (uint32_t open = row->depth + 1; open > next_depth; open--) {
            json_close(json, ']');
            json_close(json, '}');
        }
    }
    json_close(json, ']');
    vector_free(&tree.rows);
    return ok;
}
