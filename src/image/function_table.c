#include "image/function_table.h"

#include "base/search.h"
#include "image/file.h"

enum {
    UNWIND_CHAINED = 4 << 3,
    LONGEST_CHAIN = 32,
    LONGEST_UNWIND = 4 + 2 * 256 + 12,
};

struct function_table function_table_over(const struct pe *pe, struct rva_range range)
{
    struct function_table table = {pe, pe_bytes(pe, range), pe->machine == MACHINE_X64 ? 12 : 8, 0, NULL};
    if (pe->machine == MACHINE_X64 || pe->machine == MACHINE_X86 || pe->machine == MACHINE_ARM64)
        table.count = (uint32_t)(table.entries.size / table.entry_size);
    if (table.count > 0)
        table.code = pe_section_at(pe, load_u32(table.entries.data));
    return table;
}

static uint32_t field(const struct function_table *table, uint32_t index, size_t number)
{
    return load_u32(table->entries.data + (size_t)index * table->entry_size + 4 * number);
}

/* The length counts instructions. It is packed into the entry, or else leads the unwind data. */
static uint32_t arm64_size(const struct pe *pe, uint32_t unwind)
{
    if (unwind & 3)
        return (unwind >> 2 & 0x7ff) * 4;
    struct cursor in = cursor_over(pe_bytes_from(pe, unwind, LONGEST_UNWIND));
    return (cursor_u32(&in) & 0x3ffff) * 4;
}

/* The length leads the unwind data: seven bits a byte, highest first, or 32 bits where the compiler emits
 * funclets. The wrong reading is either too short or, but for padding, does not fit. */
static uint32_t x86_size(const struct pe *pe, uint32_t unwind, uint32_t room)
{
    struct cursor in = cursor_over(pe_bytes_from(pe, unwind, LONGEST_UNWIND));
    struct cursor again = in;
    uint64_t fixed = cursor_u32(&again);
    uint64_t packed = 0;
    uint8_t byte = 0x80;
    for (int i = 0; i < 5 && byte >= 0x80; i++) {
        byte = cursor_u8(&in);
        packed = packed << 7 | (byte & 0x7f);
    }
    return (uint32_t)max_u64(fixed <= room ? fixed : 0, packed <= room ? packed : 0);
}

struct rva_range function_table_get(const struct function_table *table, uint32_t index)
{
    struct rva_range code = {field(table, index, 0), 0};
    const struct pe_section *section = table->code;
    if (!section || code.rva - section->rva >= section->size)
        section = pe_section_at(table->pe, code.rva);
    if (!section || !(section->flags & SECTION_EXECUTABLE))
        return code;
    uint32_t end = section->rva + section->file_size;
    if (index + 1 < table->count)
        end = (uint32_t)min_u64(end, field(table, index + 1, 0));
    uint32_t room = end > code.rva ? end - code.rva : 0;

    uint32_t second = field(table, index, 1);
    uint32_t size = second - code.rva;
    if (table->pe->machine == MACHINE_ARM64)
        size = arm64_size(table->pe, second);
    else if (table->pe->machine == MACHINE_X86)
        size = x86_size(table->pe, second, room);
    code.size = size <= room ? size : 0;
    return code;
}

uint32_t function_table_find(const struct function_table *table, uint32_t rva)
{
    size_t index;
    COUNT_LEADING(index, table->count, i, field(table, (uint32_t)i, 0) < rva);
    return index < table->count && field(table, (uint32_t)index, 0) == rva ? (uint32_t)index : NO_ID;
}

uint32_t function_table_parent(const struct function_table *table, uint32_t index)
{
    uint32_t start = field(table, index, 0);
    if (table->pe->machine != MACHINE_X64)
        return start;
    uint32_t unwind = field(table, index, 2);
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        struct cursor in = cursor_over(pe_bytes_from(table->pe, unwind, LONGEST_UNWIND));
        if (!(cursor_u8(&in) & UNWIND_CHAINED))
            break;
        cursor_skip(&in, 1);
        uint8_t code_count = cursor_u8(&in);
        cursor_skip(&in, 1 + 2 * align_up(code_count, 2));
        start = cursor_u32(&in);
        cursor_skip(&in, 4);
        unwind = cursor_u32(&in);
    }
    return start;
}
