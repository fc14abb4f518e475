#include "image/line_table.h"

#include "image/aot_tables.h"
#include "image/dwarf_lines.h"
#include "image/embedded.h"
#include "image/file.h"
#include "image/pdb_lines.h"
#include "image/portable_pdb.h"
#include "image/source_link.h"

struct line_table {
    char *name;
    bool is_portable;
    struct line_store store;

    struct buffer contents;
    struct portable_pdb portable;

    struct pdb windows;
    struct pdb_documents windows_documents;

    bool is_dwarf;
    uint64_t modified; /* of the DWARF's file */

    bool has_trouble;
    struct error trouble;
    struct error later_trouble;
};

static struct line_table *create(const char *name)
{
    struct line_table *table = calloc(1, sizeof *table);
    if (!table)
        return NULL;
    table->name = strdup(name);
    error_set(&table->trouble, ERROR_OUT_OF_MEMORY, "out of memory");
    if (table->name)
        return table;
    free(table);
    return NULL;
}

static bool open_portable(struct line_table *table, struct error *error)
{
    table->is_portable = true;
    return portable_pdb_init(&table->portable, buffer_bytes(&table->contents), table->name, &table->store,
                             error);
}

static bool open_either(struct line_table *table, const struct source *source, struct error *error)
{
    if (!file_read(source, 0, min_u64(source->size, sizeof MSF_MAGIC), &table->contents, error))
        return false;
    if (bytes_start_with(buffer_bytes(&table->contents), "BSJB"))
        return file_read(source, 0, source->size, &table->contents, error) && open_portable(table, error);
    if (!msf_recognizes(buffer_bytes(&table->contents)))
        return file_refuse(error, source->name, "it is neither a portable nor a Windows PDB");
    return pdb_init(&table->windows, source, error) &&
           pdb_documents_init(&table->windows_documents, &table->windows, error) &&
           pdb_read_lines(&table->windows_documents, &table->store, error);
}

struct line_table *line_table_open(const struct source *source, struct error *error)
{
    struct line_table *table = create(source->name);
    if (table && open_either(table, source, error))
        return table;
    line_table_destroy(table);
    return NULL;
}

struct line_table *line_table_open_embedded(const struct pe *pe, struct error *error)
{
    struct line_table *table = create(pe->name);
    if (table && embedded_unpack_pdb(pe, &table->contents, error) && open_portable(table, error))
        return table;
    line_table_destroy(table);
    return NULL;
}

struct line_table *line_table_open_nativeaot(const struct elf *elf, struct error *error)
{
    const struct elf_section *code = aot_managed_code(elf);
    struct line_table *table = create(elf->source->name);
    if (table && (!code || dwarf_read_lines(elf, code, &table->store, error))) {
        table->is_dwarf = true;
        table->modified = elf->source->modified;
        return table;
    }
    line_table_destroy(table);
    return NULL;
}

uint64_t line_table_unchecked_since(const struct line_table *table)
{
    return table->is_dwarf ? max_u64(table->modified, 1) : 0;
}

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    line_store_deinit(&table->store);
    buffer_deinit(&table->contents);
    pdb_documents_deinit(&table->windows_documents);
    pdb_deinit(&table->windows);
    free(table->name);
    free(table);
}

const struct debug_identity *line_table_identity(const struct line_table *table)
{
    return table->is_portable ? &table->portable.identity : &table->windows.identity;
}

/* Where a lookup puts its error, so that the first one stays. */
static struct error *next_trouble(struct line_table *table)
{
    return table->has_trouble ? &table->later_trouble : &table->trouble;
}

const struct error *line_table_trouble(const struct line_table *table)
{
    return table->has_trouble ? &table->trouble : NULL;
}

static struct line_method find_method(struct line_table *table, uint32_t token)
{
    struct line_store *store = &table->store;
    if (table->is_portable && id_map_get(&store->method_by_token, token) == NO_ID)
        table->has_trouble |= !portable_pdb_read_method(&table->portable, token, store, next_trouble(table));
    uint32_t method = id_map_get(&store->method_by_token, token);
    return method == NO_ID ? (struct line_method){0} : store->methods.items[method];
}

enum line_result line_table_find_il(struct line_table *table, uint32_t token, uint32_t il_offset,
                                    struct source_line *line)
{
    struct line_method method = find_method(table, token);
    if (method.count == 0)
        return LINE_UNKNOWN;
    const struct line_point *points = &table->store.points.items[method.first];
    size_t count = count_up_to(points, method.count, sizeof *points, il_offset);
    for (size_t i = count; i > 0; i--)
        if (points[i - 1].lines.first > 0) {
            *line = (struct source_line){points[i - 1].lines.document, points[i - 1].lines.first};
            return i == count ? LINE_FOUND : LINE_HIDDEN;
        }
    return LINE_UNKNOWN;
}

/* A range whose `first` is 0 is empty. */
static void widen(struct line_range *range, struct line_range more)
{
    if (range->first == 0) {
        *range = more;
    } else if (more.first > 0 && more.document == range->document) {
        range->first = (uint32_t)min_u64(range->first, more.first);
        range->last = (uint32_t)max_u64(range->last, more.last);
    }
}

bool line_table_method_range(struct line_table *table, uint32_t token, struct line_range *range)
{
    struct line_method method = find_method(table, token);
    *range = (struct line_range){0};
    for (uint32_t i = 0; i < method.count; i++)
        widen(range, table->store.points.items[method.first + i].lines);
    return range->first > 0;
}

/* In DWARF a method's last line runs on over the methods after it that have none. */
static bool is_left_over(const struct line_table *table, const struct symbol *piece, struct rva_range code)
{
    return table->is_dwarf && piece->rva < code.rva;
}

bool line_table_code_range(struct line_table *table, struct rva_range code, struct line_range *range)
{
    const struct symbol_table *native = &table->store.native;
    uint64_t end = (uint64_t)code.rva + code.size;
    *range = (struct line_range){0};
    size_t i = vector_count_up_to(&native->symbols, code.rva);
    for (i -= i > 0; i < native->symbols.count && native->symbols.items[i].rva < end; i++) {
        const struct symbol *piece = &native->symbols.items[i];
        if (!piece->is_shared && !is_left_over(table, piece, code) &&
            (uint64_t)piece->rva + piece->size > code.rva)
            widen(range, table->store.points.items[piece->name].lines);
    }
    return range->first > 0;
}

bool line_table_find_rva(struct line_table *table, uint32_t rva, struct source_line *line)
{
    struct line_range range;
    bool is_found = line_table_code_range(table, (struct rva_range){rva, 1}, &range);
    *line = (struct source_line){range.document, range.first};
    return is_found;
}

bool line_table_find_offset(struct line_table *table, struct rva_range code, uint32_t offset,
                            struct source_line *line)
{
    const struct symbol *piece = symbol_table_find(&table->store.native, code.rva + offset);
    return piece && !is_left_over(table, piece, code) && line_table_find_rva(table, piece->rva, line);
}

const struct source_document *line_table_document(const struct line_table *table, uint32_t document)
{
    return document < table->store.documents.count ? &table->store.documents.items[document] : NULL;
}

bool line_table_embedded_source(struct line_table *table, uint32_t document, struct buffer *out)
{
    if (table->is_dwarf)
        return false;
    struct error *error = next_trouble(table);
    struct buffer storage = {0};
    struct bytes packed = {0};
    bool ok = true;
    if (table->is_portable)
        packed = portable_pdb_packed_source(&table->portable, document);
    else
        ok = pdb_documents_packed_source(&table->windows_documents, document, &storage, &packed, error);
    ok = ok && (packed.size == 0 || embedded_unpack_source(packed, table->name, out, error));
    buffer_deinit(&storage);
    table->has_trouble |= !ok;
    return ok && packed.size > 0;
}

bool line_table_source_url(struct line_table *table, uint32_t document, struct buffer *out)
{
    const char *path = line_table_document(table, document)->path;
    bool ok;
    out->size = 0;
    if (table->is_dwarf)
        return false;
    if (table->is_portable) {
        struct bytes json = portable_pdb_source_link(&table->portable);
        ok = json.size == 0 || source_link_find(json, path, table->name, out, next_trouble(table));
    } else {
        ok = pdb_documents_url(&table->windows_documents, path, out, next_trouble(table));
    }
    table->has_trouble |= !ok;
    return ok && out->size > 0;
}
