#include "image/aot_tables.h"

#include "image/file.h"

enum {
    HEADER_SIZE = 16,
    ROW_SIZE = 24,
    MOST_ROWS = 256,
    RELOCATION_SIZE = 24,
    LARGEST_TABLE = 128 << 20,
};

static const uint32_t table_ids[AOT_TABLE_COUNT] = {[AOT_METADATA] = 313,
                                                    [AOT_STACK_TRACE_MAP] = 327,
                                                    [AOT_INVOKE_MAP] = 306,
                                                    [AOT_TYPE_MAP] = 301,
                                                    [AOT_REFERENCES] = 308};

const struct elf_section *aot_managed_code(const struct elf *elf)
{
    for (const struct elf_section *at = elf->sections.items; at < vector_end(&elf->sections); at++)
        if (strcmp(at->name, "__managedcode") == 0)
            return at;
    return NULL;
}

bool aot_read_at(const struct elf *elf, uint64_t address, uint64_t size, struct buffer *out)
{
    uint64_t offset;
    out->size = 0;
    return size > LARGEST_TABLE || !elf_offset_of_address(elf, address, &offset) ||
           elf_read_if_there(elf, offset, size, out);
}

/* Some linkers leave a pointer's place empty, and put its value only in its relocation. */
static uint64_t read_pointer(struct cursor *in, uint64_t place, struct bytes relocations)
{
    uint64_t value = cursor_u64(in);
    for (size_t at = 0; value == 0 && at + RELOCATION_SIZE <= relocations.size; at += RELOCATION_SIZE)
        if (load_u64(relocations.data + at) == place)
            return load_u64(relocations.data + at + 16);
    return value;
}

static bool read_rows(struct aot_tables *tables, const struct elf *elf, uint64_t header,
                      struct bytes relocations, struct buffer *scratch)
{
    if (!aot_read_at(elf, header, HEADER_SIZE, scratch))
        return false;
    struct cursor in = cursor_over(buffer_bytes(scratch));
    uint32_t signature = cursor_u32(&in);
    uint16_t version = cursor_u16(&in);
    cursor_skip(&in, 6); /* the minor version, flags */
    uint16_t count = cursor_u16(&in);
    if (signature != load_u32((const uint8_t *)"RTR") || cursor_u8(&in) != ROW_SIZE || count > MOST_ROWS ||
        version < AOT_VERSION_8 || version > AOT_VERSION_10)
        return true;
    tables->version = version;
    if (!aot_read_at(elf, header + HEADER_SIZE, (uint64_t)count * ROW_SIZE, scratch))
        return false;
    for (size_t kind = 0; kind < AOT_TABLE_COUNT; kind++) {
        size_t row = 0;
        while (row < scratch->size && load_u32(scratch->data + row) != table_ids[kind])
            row += ROW_SIZE;
        struct aot_table *table = &tables->of[kind];
        in = cursor_at(buffer_bytes(scratch), row + 8);
        table->address = read_pointer(&in, header + HEADER_SIZE + row + 8, relocations);
        uint64_t end = read_pointer(&in, header + HEADER_SIZE + row + 16, relocations);
        if (cursor_ok(&in) && !aot_read_at(elf, table->address, end - table->address, &table->content))
            return false;
    }
    return true;
}

bool aot_tables_read(struct aot_tables *tables, const struct elf *elf)
{
    *tables = (struct aot_tables){0};
    const struct elf_section *modules = elf_find_section(elf, "__modules");
    const struct elf_section *moved = elf_find_section(elf, ".rela.dyn");
    if (!modules || elf->pointer_size != 8)
        return true;
    struct buffer relocations = {0};
    struct buffer scratch = {0};
    bool ok = (!moved || aot_read_at(elf, moved->address, moved->size, &relocations)) &&
              aot_read_at(elf, modules->address, 8, &scratch);
    struct cursor in = cursor_over(buffer_bytes(&scratch));
    ok = ok && read_rows(tables, elf, read_pointer(&in, modules->address, buffer_bytes(&relocations)),
                         buffer_bytes(&relocations), &scratch);
    buffer_deinit(&relocations);
    buffer_deinit(&scratch);
    return ok;
}

void aot_tables_deinit(struct aot_tables *tables)
{
    for (size_t kind = 0; kind < AOT_TABLE_COUNT; kind++)
        buffer_deinit(&tables->of[kind].content);
}
