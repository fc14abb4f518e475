#include "image/dwarf_lines.h"

#include "image/elf_debug.h"
#include "image/file.h"

enum opcode {
    EXTENDED = 0,
    COPY = 1,
    ADVANCE_ADDRESS = 2,
    ADVANCE_LINE = 3,
    SET_FILE = 4,
    ADVANCE_BY_CONSTANT = 8,
    ADVANCE_BY_FIXED = 9,

    END_SEQUENCE = 1, /* these two follow EXTENDED */
    SET_ADDRESS = 2,
};

enum form {
    FORM_2_BYTES = 0x05,
    FORM_STRING = 0x08,
    FORM_1_BYTE = 0x0b,
    FORM_NUMBER = 0x0f,
    FORM_16_BYTES = 0x1e,
    FORM_LINE_STRING = 0x1f,
};

enum {
    FIELD_PATH = 1,
    FIELD_FOLDER = 2,

    MOST_ROWS = 16 << 20,
    MOST_FILES = 1 << 20,
    LONGEST_PATH = 4096,
    LARGEST_PATHS = 128 << 20,
    HIDDEN_LINE = 0xfeefee,
};

/* An entry of a unit's list of folders, or of files. */
struct path_entry {
    struct bytes name;
    uint64_t folder;
    uint32_t document; /* NO_ID until a row needs it */
};

struct path_list {
    VECTOR(struct path_entry) entries;
};

struct row {
    uint64_t address;
    uint64_t file;
    uint64_t line;
};

struct reading {
    const struct elf_section *code;
    struct line_store *store;
    struct bytes strings;
    struct buffer path;
    size_t paths_size;
    bool is_too_large;

    /* Of the unit: */
    unsigned offset_size;
    unsigned instruction_size;
    int line_base;
    unsigned line_range;
    struct bytes operand_counts; /* of the opcodes from 1 */
    struct path_list folders;
    struct path_list files;
    struct row last; /* its line is 0 at the start of a sequence */
};

static uint64_t read_signed(struct cursor *in)
{
    size_t left = cursor_left(in);
    uint64_t value = cursor_varuint(in);
    size_t bits = 7 * (left - cursor_left(in));
    return bits > 0 && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static struct bytes read_name(struct cursor *in)
{
    struct cursor part = cursor_over((struct bytes){in->at, min_u64(cursor_left(in), LONGEST_PATH)});
    struct bytes name = cursor_stringz(&part);
    cursor_skip(in, cursor_ok(&part) ? name.size + 1 : UINT64_MAX);
    return name;
}

static bool add_path(struct reading *reading, struct path_list *list, struct bytes name, uint64_t folder)
{
    reading->is_too_large |= list->entries.count >= MOST_FILES;
    return reading->is_too_large || vector_push(&list->entries, (struct path_entry){name, folder, NO_ID});
}

/* Before DWARF 5 both lists count from 1. */
static bool read_old_list(struct reading *reading, struct cursor *in, struct path_list *list)
{
    bool ok = add_path(reading, list, (struct bytes){0}, 0);
    for (struct bytes name; ok && (name = read_name(in)).size > 0;) {
        uint64_t folder = 0;
        if (list == &reading->files) {
            folder = cursor_varuint(in);
            cursor_varuint(in); /* its time */
            cursor_varuint(in); /* and size */
        }
        ok = add_path(reading, list, name, folder);
    }
    return ok;
}

static void read_field(const struct reading *reading, struct cursor *in, uint64_t field, uint64_t form,
                       struct path_entry *entry)
{
    struct path_entry value = {0};
    if (form == FORM_STRING) {
        value.name = read_name(in);
    } else if (form == FORM_LINE_STRING) {
        struct cursor string = cursor_at(reading->strings, cursor_pointer(in, reading->offset_size));
        value.name = read_name(&string);
    } else if (form == FORM_NUMBER || form == FORM_1_BYTE || form == FORM_2_BYTES) {
        value.folder = form == FORM_NUMBER   ? cursor_varuint(in)
                       : form == FORM_1_BYTE ? cursor_u8(in)
                                             : cursor_u16(in);
    } else {
        cursor_skip(in, form == FORM_16_BYTES ? 16 : UINT64_MAX);
    }
    entry->name = field == FIELD_PATH ? value.name : entry->name;
    entry->folder = field == FIELD_FOLDER ? value.folder : entry->folder;
}

static bool read_new_list(struct reading *reading, struct cursor *in, struct path_list *list)
{
    unsigned field_count = cursor_u8(in);
    struct cursor layout = *in;
    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_varuint(in);
    for (uint64_t left = cursor_varuint(in); left > 0 && field_count > 0 && cursor_ok(in); left--) {
        struct path_entry entry = {0};
        struct cursor fields = layout;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t field = cursor_varuint(&fields);
            read_field(reading, in, field, cursor_varuint(&fields), &entry);
        }
        if (!add_path(reading, list, entry.name, entry.folder))
            return false;
    }
    return true;
}

static bool add_document(struct reading *reading, struct path_entry *file)
{
    struct buffer *path = &reading->path;
    path->size = 0;
    if (file->name.data[0] != '/' && file->folder < reading->folders.entries.count) {
        struct bytes folder = reading->folders.entries.items[file->folder].name;
        buffer_append(path, folder.data, folder.size);
        buffer_text(path, folder.size > 0 ? "/" : "");
    }
    buffer_append(path, file->name.data, file->name.size);
    reading->paths_size += path->size;
    file->document = (uint32_t)reading->store->documents.count;
    return !path->failed && line_store_add_document(reading->store, buffer_bytes(path), (struct checksum){0});
}

/* A row gives its line to the code up to the next row. */
static bool add_row(struct reading *reading, struct row next)
{
    struct row row = reading->last;
    struct line_store *store = reading->store;
    reading->last = next;
    struct path_entry *file =
        row.file < reading->files.entries.count ? &reading->files.entries.items[row.file] : NULL;
    if (row.line == 0 || row.line >= HIDDEN_LINE || !file || file->name.size == 0 ||
        row.address - reading->code->address >= reading->code->size || next.address <= row.address ||
        next.address > UINT32_MAX)
        return true;
    reading->is_too_large |= store->points.count >= MOST_ROWS || reading->paths_size > LARGEST_PATHS;
    if (reading->is_too_large)
        return true;
    if (file->document == NO_ID && !add_document(reading, file))
        return false;
    struct symbol piece = {(uint32_t)row.address, (uint32_t)(next.address - row.address),
                           (uint32_t)store->points.count, false};
    struct line_point point = {piece.rva, {file->document, (uint32_t)row.line, (uint32_t)row.line}};
    return vector_push(&store->native.symbols, piece) && vector_push(&store->points, point);
}

static bool run_extended(struct reading *reading, struct cursor *in, struct row *row)
{
    struct cursor operands = cursor_over(cursor_bytes(in, cursor_varuint(in)));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == SET_ADDRESS)
        row->address = cursor_pointer(&operands, cursor_left(&operands) == 4 ? 4 : 8);
    if (opcode != END_SEQUENCE)
        return true;
    struct row end = {.address = row->address};
    *row = (struct row){.file = 1, .line = 1};
    return add_row(reading, end);
}

static bool run_program(struct reading *reading, struct cursor *in)
{
    unsigned first_special = (unsigned)reading->operand_counts.size + 1;
    struct row row = {.file = 1, .line = 1};
    reading->last = (struct row){0};
    bool ok = true;
    while (ok && cursor_left(in) > 0 && !reading->is_too_large) {
        unsigned opcode = cursor_u8(in);
        if (opcode >= first_special) {
            row.address +=
                (uint64_t)(opcode - first_special) / reading->line_range * reading->instruction_size;
            row.line +=
                (uint64_t)(reading->line_base + (int)((opcode - first_special) % reading->line_range));
            ok = add_row(reading, row);
        } else if (opcode == EXTENDED) {
            ok = run_extended(reading, in, &row);
        } else if (opcode == COPY) {
            ok = add_row(reading, row);
        } else if (opcode == ADVANCE_ADDRESS) {
            row.address += cursor_varuint(in) * reading->instruction_size;
        } else if (opcode == ADVANCE_LINE) {
            row.line += read_signed(in);
        } else if (opcode == SET_FILE) {
            row.file = cursor_varuint(in);
        } else if (opcode == ADVANCE_BY_CONSTANT) {
            row.address += (uint64_t)(255 - first_special) / reading->line_range * reading->instruction_size;
        } else if (opcode == ADVANCE_BY_FIXED) {
            row.address += cursor_u16(in);
        } else {
            for (unsigned i = 0; i < reading->operand_counts.data[opcode - 1]; i++)
                cursor_varuint(in);
        }
    }
    return ok;
}

/* Damage fails the cursor. */
static bool read_unit(struct reading *reading, struct cursor *in)
{
    unsigned version = cursor_u16(in);
    cursor_skip(in, version >= 5 ? 2 : 0); /* the sizes of an address and of a segment */
    struct cursor header = cursor_over(cursor_bytes(in, cursor_pointer(in, reading->offset_size)));
    reading->instruction_size = cursor_u8(&header);
    cursor_skip(&header,
                version >= 4 ? 2 : 1); /* operations in an instruction; whether rows are statements */
    unsigned line_base = cursor_u8(&header);
    reading->line_base = (int)line_base - (line_base >= 128 ? 256 : 0);
    reading->line_range = cursor_u8(&header);
    reading->operand_counts = cursor_bytes(&header, (uint64_t)cursor_u8(&header) - 1);
    reading->folders.entries.count = reading->files.entries.count = 0;
    bool (*read_list)(struct reading *, struct cursor *, struct path_list *) =
        version >= 5 ? read_new_list : read_old_list;
    if (!read_list(reading, &header, &reading->folders) || !read_list(reading, &header, &reading->files))
        return false;
    if (!cursor_ok(&header) || version < 2 || version > 5 || reading->line_range == 0)
        cursor_fail(in);
    return run_program(reading, in);
}

static bool read_units(struct reading *reading, struct cursor *in)
{
    while (cursor_left(in) > 0 && !reading->is_too_large) {
        uint64_t size = cursor_u32(in);
        reading->offset_size = size == UINT32_MAX ? 8 : 4;
        struct cursor unit = cursor_over(cursor_bytes(in, size == UINT32_MAX ? cursor_u64(in) : size));
        if (!read_unit(reading, &unit))
            return false;
        if (!cursor_ok(&unit))
            cursor_fail(in);
    }
    return true;
}

bool dwarf_read_lines(const struct elf *elf, const struct elf_section *code, struct line_store *store,
                      struct error *error)
{
    struct buffer lines = {0};
    struct buffer strings = {0};
    bool ok = elf_unpack_section(elf, ".debug_line", &lines, error) &&
              elf_unpack_section(elf, ".debug_line_str", &strings, error);
    struct reading reading = {.code = code, .store = store, .strings = buffer_bytes(&strings)};
    struct cursor in = cursor_over(buffer_bytes(&lines));
    ok = ok && read_units(&reading, &in);
    /* Each object file has a unit of its own, so damage to a later one takes nothing from the earlier. */
    if (ok && reading.is_too_large)
        ok = file_refuse(error, elf->source->name,
                         "it has more than 16 million lines, a million source files or 128 MiB of paths");
    else if (ok && !cursor_ok(&in) && store->points.count == 0)
        ok = file_refuse(error, elf->source->name, "its table of lines is damaged");
    symbol_table_seal(&store->native);
    vector_free(&reading.folders.entries);
    vector_free(&reading.files.entries);
    buffer_deinit(&reading.path);
    buffer_deinit(&lines);
    buffer_deinit(&strings);
    return ok;
}
