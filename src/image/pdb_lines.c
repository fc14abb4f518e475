#include "image/pdb_lines.h"

#include "image/file.h"
#include "image/pdb_dbi.h"
#include "image/pdb_layout.h"

enum {
    SUBSECTION_LINES = 0xf2,
    SUBSECTION_FILES = 0xf4,
    HAS_COLUMNS = 0x1,
    LINE_ENTRY_SIZE = 8,
    COLUMN_ENTRY_SIZE = 4,
    HIDDEN_LINE = 0xfeefee,
    NEVER_STEP_LINE = 0xf00f00,
};

/* Machine code, and its points in the store. */
struct function {
    struct rva_range code;
    struct line_method points;
};

struct reading {
    const struct pdb *pdb;
    struct pdb_documents *documents;
    struct line_store *store;
    struct dbi dbi;
    struct buffer stream;
    struct id_map token_by_address; /* of the current module */
    struct bytes files;             /* likewise */
    VECTOR(struct function) functions;
    struct error *error;
};

static bool check(const struct reading *reading, bool is_sound)
{
    return is_sound || file_refuse(reading->error, reading->pdb->msf.source->name, "its lines are damaged");
}

static bool add_managed_procedure(struct reading *reading, struct cursor *in)
{
    cursor_skip(in, 24);
    uint32_t token = cursor_u32(in);
    uint32_t offset = cursor_u32(in);
    uint64_t address = id_pair(cursor_u16(in), offset);
    return check(reading, cursor_ok(in) && token != NO_ID &&
                              id_map_get(&reading->token_by_address, address) == NO_ID) &&
           id_map_put(&reading->token_by_address, address, token);
}

static bool read_managed_procedures(struct reading *reading, struct bytes symbols)
{
    id_map_deinit(&reading->token_by_address);
    struct cursor in = cursor_at(symbols, min_u64(symbols.size, 4));
    bool ok = true;
    for (struct record record; ok && dbi_next_record(&in, &record);)
        if (record.kind == S_GMANPROC || record.kind == S_LMANPROC)
            ok = add_managed_procedure(reading, &record.fields);
    return ok && check(reading, cursor_ok(&in));
}

/* The lines that one file gives to a piece of code. */
static bool read_block(struct reading *reading, struct cursor *in, bool has_columns)
{
    uint32_t file = cursor_u32(in);
    uint64_t count = cursor_u32(in);
    cursor_skip(in, 4);
    struct cursor entries = cursor_over(cursor_bytes(in, count * LINE_ENTRY_SIZE));
    cursor_skip(in, has_columns ? count * COLUMN_ENTRY_SIZE : 0);
    uint32_t document;
    if (!check(reading, cursor_ok(in)) || !pdb_documents_find(reading->documents, reading->files, file,
                                                              reading->store, &document, reading->error))
        return false;
    while (cursor_left(&entries) > 0) {
        struct line_point point = {cursor_u32(&entries), {.document = document}};
        uint32_t fields = cursor_u32(&entries);
        uint32_t line = fields & 0xffffff;
        if (line != HIDDEN_LINE && line != NEVER_STEP_LINE) {
            point.lines.first = line;
            point.lines.last = line + (fields >> 24 & 0x7f);
        }
        if (!vector_push(&reading->store->points, point))
            return false;
    }
    return true;
}

static int compare_points(const void *left, const void *right)
{
    const struct line_point *a = left;
    const struct line_point *b = right;
    if (a->offset != b->offset)
        return COMPARE(a->offset, b->offset);
    return COMPARE(id_pair(a->lines.document, a->lines.first), id_pair(b->lines.document, b->lines.first));
}

/* Blocks of different files can interleave. Otherwise the order stays, so that of the lines at one offset the
 * last one has the code. */
static void sort_points(struct line_store *store, size_t first)
{
    struct line_point *points = store->points.items;
    for (size_t i = first + 1; i < store->points.count; i++)
        if (points[i].offset < points[i - 1].offset) {
            sort_items(points + first, store->points.count - first, sizeof *points, compare_points);
            return;
        }
}

static bool add_ranges(struct line_store *store, struct function function)
{
    const struct line_point *points = &store->points.items[function.points.first];
    for (uint32_t i = 0; i < function.points.count; i++) {
        uint32_t start = points[i].offset;
        uint32_t end = (uint32_t)min_u64(i + 1 < function.points.count ? points[i + 1].offset : UINT32_MAX,
                                         function.code.size);
        struct symbol range = {function.code.rva + start, end - start, function.points.first + i, false};
        if (start < end && !vector_push(&store->native.symbols, range))
            return false;
    }
    return true;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left;
    const struct function *b = right;
    return COMPARE(id_pair(a->code.rva, a->points.first), id_pair(b->code.rva, b->points.first));
}

static bool have_same_lines(const struct line_store *store, struct line_method a, struct line_method b)
{
    const struct line_point *points = store->points.items;
    return a.count == b.count && memcmp(points + a.first, points + b.first, a.count * sizeof *points) == 0;
}

/* Functions that the linker folded into one keep their lines only if they agree on them. */
static bool add_functions(struct reading *reading)
{
    vector_sort(&reading->functions, compare_functions);
    const struct function *functions = reading->functions.items;
    for (size_t i = 0, next = 0; i < reading->functions.count; i = next) {
        bool agree = true;
        for (next++; next < reading->functions.count && functions[next].code.rva == functions[i].code.rva;
             next++)
            agree = agree && have_same_lines(reading->store, functions[i].points, functions[next].points);
        if (agree && !add_ranges(reading->store, functions[i]))
            return false;
    }
    symbol_table_seal(&reading->store->native);
    return true;
}

static bool read_lines(struct reading *reading, struct cursor in)
{
    struct line_store *store = reading->store;
    uint32_t offset = cursor_u32(&in);
    uint32_t section = cursor_u16(&in);
    bool has_columns = cursor_u16(&in) & HAS_COLUMNS;
    uint32_t size = cursor_u32(&in);
    size_t first = store->points.count;
    while (cursor_left(&in) > 0)
        if (!read_block(reading, &in, has_columns))
            return false;
    sort_points(store, first);
    if (reading->token_by_address.count > 0) {
        uint32_t token = id_map_get(&reading->token_by_address, id_pair(section, offset));
        return check(reading, token != NO_ID && id_map_get(&store->method_by_token, token) == NO_ID) &&
               line_store_add_method(store, token, first);
    }
    struct rva_range code = dbi_code_from(&reading->dbi, section, offset);
    code.size = (uint32_t)min_u64(code.size, size);
    struct function function = {code, {(uint32_t)first, (uint32_t)(store->points.count - first)}};
    return code.size == 0 || function.points.count == 0 || vector_push(&reading->functions, function);
}

/* Moves to the next subsection of a kind. False at the end, and at damage, which the cursor tells. */
static bool next_subsection(struct cursor *in, uint32_t wanted, struct bytes *content)
{
    while (cursor_left(in) > 0) {
        uint32_t kind = cursor_u32(in);
        struct bytes bytes = cursor_bytes(in, cursor_u32(in));
        cursor_skip(in, min_u64(align_up(bytes.size, 4) - bytes.size, cursor_left(in)));
        if (kind == wanted && cursor_ok(in)) {
            *content = bytes;
            return true;
        }
    }
    return false;
}

static bool read_module(struct reading *reading, struct dbi_module module)
{
    if (!msf_read(&reading->pdb->msf, module.stream, UINT32_MAX, &reading->stream, reading->error))
        return false;
    struct cursor in = cursor_over(buffer_bytes(&reading->stream));
    struct bytes symbols = cursor_bytes(&in, module.symbols_size);
    cursor_skip(&in, module.old_lines_size);
    struct cursor subsections = cursor_over(cursor_bytes(&in, module.lines_size));
    bool ok = check(reading, cursor_ok(&in)) && read_managed_procedures(reading, symbols);

    in = subsections;
    reading->files = (struct bytes){0};
    next_subsection(&in, SUBSECTION_FILES, &reading->files);
    for (struct bytes lines; ok && next_subsection(&subsections, SUBSECTION_LINES, &lines);)
        ok = read_lines(reading, cursor_over(lines));
    return ok && check(reading, cursor_ok(&subsections));
}

bool pdb_read_lines(struct pdb_documents *documents, struct line_store *store, struct error *error)
{
    const struct pdb *pdb = documents->pdb;
    struct reading reading = {.pdb = pdb, .documents = documents, .store = store, .error = error};
    bool ok = dbi_init_without_image(&reading.dbi, pdb, error);
    uint64_t total = 0;
    for (size_t i = 0; ok && i < reading.dbi.modules.count; i++) {
        if (reading.dbi.modules.items[i].lines_size == 0)
            continue;
        ok = read_module(&reading, reading.dbi.modules.items[i]);
        total += reading.stream.size;
        if (total > pdb->msf.source->size)
            ok = file_refuse(error, pdb->msf.source->name, "its modules share streams");
    }
    ok = ok && add_functions(&reading) && dbi_apply_omap(&reading.dbi, pdb, &store->native, error);
    vector_free(&reading.functions);
    dbi_deinit(&reading.dbi);
    buffer_deinit(&reading.stream);
    id_map_deinit(&reading.token_by_address);
    return ok;
}
