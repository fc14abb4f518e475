#include "image/exports.h"

#include "base/text.h"
#include "image/file.h"
#include "image/function_table.h"

enum {
    EXPORT_DIRECTORY_SIZE = 40,
    LONGEST_NAME = 4096,
};

static struct bytes read_array(const struct pe *pe, uint32_t rva, uint32_t count, uint64_t item_size,
                               bool *ok)
{
    struct cursor in = cursor_over(pe_bytes_from(pe, rva, count * item_size));
    struct bytes items = cursor_bytes(&in, count * item_size);
    *ok &= cursor_ok(&in);
    return items;
}

static bool is_code(const struct pe *pe, uint32_t rva)
{
    /* A forwarder's text lies inside the directory, which may share a section with code. */
    const struct pe_section *section = pe_section_at(pe, rva);
    return section && section->flags & SECTION_EXECUTABLE && rva - pe->exports.rva >= pe->exports.size;
}

/* A compiler may split a function into several entries, each chained to the first. */
static bool add_fragments(const struct function_table *functions, struct symbol_table *table)
{
    size_t count = table->symbols.count;
    for (uint32_t i = 0; i < functions->count; i++) {
        struct rva_range code = function_table_get(functions, i);
        uint32_t parent = function_table_parent(functions, i);
        size_t before = count_up_to(table->symbols.items, count, sizeof(struct symbol), parent);
        if (parent == code.rva || code.size == 0 || before == 0 ||
            table->symbols.items[before - 1].rva != parent)
            continue;
        struct symbol fragment = table->symbols.items[before - 1];
        fragment.rva = code.rva;
        fragment.size = code.size;
        if (!vector_push(&table->symbols, fragment))
            return false;
    }
    return true;
}

static bool read_exports(const struct pe *pe, struct symbol_table *table, struct error *error)
{
    if (pe->exports.rva == 0)
        return true;
    bool ok = true;
    struct cursor in = cursor_at(read_array(pe, pe->exports.rva, 1, EXPORT_DIRECTORY_SIZE, &ok), 20);
    uint32_t address_count = cursor_u32(&in);
    uint32_t name_count = cursor_u32(&in);
    struct bytes addresses = read_array(pe, cursor_u32(&in), address_count, 4, &ok);
    struct cursor names = cursor_over(read_array(pe, cursor_u32(&in), name_count, 4, &ok));
    struct cursor ordinals = cursor_over(read_array(pe, cursor_u32(&in), name_count, 2, &ok));
    struct function_table functions = function_table_over(pe, pe->functions);

    for (size_t i = 0; ok && i < name_count; i++) {
        struct cursor address = cursor_at(addresses, 4 * (uint64_t)cursor_u16(&ordinals));
        uint32_t rva = cursor_u32(&address);
        in = cursor_over(pe_bytes_from(pe, cursor_u32(&names), LONGEST_NAME + 1));
        struct bytes name = cursor_stringz(&in);
        /* Names do not overlap, so together they are smaller than the file. */
        ok = cursor_ok(&address) && cursor_ok(&in) && table->names.size <= pe->contents_size;
        if (!ok || !is_code(pe, rva))
            continue;
        uint32_t index = function_table_find(&functions, rva);
        uint32_t size = index == NO_ID ? 1 : function_table_get(&functions, index).size;
        if (!symbol_table_add(table, rva, size, name))
            return false;
    }
    if (!ok)
        return file_refuse(error, pe->name, "its export table is damaged");
    symbol_table_seal(table);
    ok = add_fragments(&functions, table);
    symbol_table_seal(table);
    return ok;
}

bool exports_read_symbols(const struct pe *pe, struct symbol_table *table, struct error *error)
{
    bool ok = read_exports(pe, table, error);
    if (!ok)
        symbol_table_deinit(table);
    return ok;
}
