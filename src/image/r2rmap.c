#include "image/r2rmap.h"

#include "base/escape.h"
#include "base/text.h"
#include "image/call_site.h"
#include "image/file.h"

/* Header lines have these in place of an RVA. */
#define SIGNATURE_LINE 0xffffffffU
#define VERSION_LINE 0xfffffffeU
#define OS_LINE 0xfffffffdU
#define MACHINE_LINE 0xfffffffcU
#define ABI_LINE 0xfffffffbU
/* The outline's. */
#define CODE_LINE 0xfffffff1U
#define IMAGE_LINE 0xfffffff0U
#define LOWEST_HEADER_LINE 0xfffffff0U

enum {
    RECOGNIZED_WITHIN = 4096
};

static const enum pe_machine MACHINES[] = {MACHINE_OTHER, MACHINE_ARM, MACHINE_ARM64, MACHINE_X64,
                                           MACHINE_X86};

static bool is_blank(uint8_t c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static void skip_blanks(struct cursor *in)
{
    while (cursor_left(in) > 0 && is_blank(*in->at))
        cursor_skip(in, 1);
}

bool r2rmap_recognizes(struct bytes first_bytes)
{
    static const char start[] = "ffffffff 0";
    size_t matched = 0;
    for (size_t i = 0; i < first_bytes.size && start[matched]; i++) {
        uint8_t c = first_bytes.data[i];
        if (fold_case(c) == start[matched])
            matched++;
        else if (c != 0 && (matched > 0 || (c < 0x80 && !is_blank(c)))) /* UTF-16, and byte order marks */
            return false;
    }
    return !start[matched];
}

static uint32_t read_hex(struct cursor *in, unsigned most_digits)
{
    uint32_t value = 0;
    unsigned count = 0;
    for (; count < most_digits && cursor_left(in) > 0 && hex_digit_value(*in->at) >= 0; count++)
        value = value << 4 | (uint32_t)hex_digit_value(cursor_u8(in));
    if (count == 0)
        cursor_fail(in);
    return value;
}

static uint32_t read_column(struct cursor *in)
{
    uint32_t value = read_hex(in, 8);
    if (cursor_left(in) > 0 && !is_blank(*in->at))
        cursor_fail(in);
    skip_blanks(in);
    return value;
}

/* Without the blanks around it. */
static struct cursor read_line(struct cursor *in, bool *has_end)
{
    size_t size = 0;
    while (size < cursor_left(in) && in->at[size] != '\n' && in->at[size] != '\r')
        size++;
    struct bytes text = cursor_bytes(in, size);
    *has_end = cursor_left(in) > 0;
    cursor_skip(in, bytes_start_with((struct bytes){in->at, cursor_left(in)}, "\r\n") ? 2 : *has_end);
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    struct cursor line = cursor_over(text);
    skip_blanks(&line);
    return line;
}

static void read_guid(struct cursor *in, struct debug_identity *identity)
{
    for (size_t i = 0; i < sizeof identity->guid; i++) {
        identity->guid[i] = (uint8_t)read_hex(in, 2);
        identity->is_present |= identity->guid[i] != 0;
    }
    skip_blanks(in);
}

static void read_image_line(struct r2rmap *map, struct cursor *line)
{
    map->image_size = read_column(line);
    read_guid(line, &map->il_pdb);
    map->il_pdb.age = read_column(line);
    read_guid(line, &map->native_pdb);
    map->native_pdb.age = read_column(line);
    struct bytes name = cursor_rest(line);
    memset(map->image_name, 0, sizeof map->image_name);
    if (name.size > 0)
        memcpy(map->image_name, name.data, min_u64(name.size, sizeof map->image_name - 1));
}

/* False only when out of memory. */
static bool read_code_line(struct r2rmap *map, struct cursor *line)
{
    struct r2r_method method = {.code.rva = read_column(line)};
    method.code.size = read_column(line);
    method.token = read_column(line);
    uint64_t offset = 0;
    while (cursor_left(line) > 0) {
        offset += read_column(line);
        if (offset > method.code.size)
            cursor_fail(line);
        if (!vector_push(&map->return_addresses, method.code.rva + (uint32_t)offset))
            return false;
    }
    return vector_push(&map->methods, method);
}

/* A last line without its end is common, but it must not give half a name. Names end with their arguments,
 * unless the map was made by hand. */
static bool is_cut_off(const struct symbol_table *table, struct bytes name)
{
    const char *previous = table->symbols.count ? symbol_name(table, vector_last(&table->symbols)) : "";
    int64_t depth = 0;
    for (size_t i = 0; i < name.size; i++)
        depth += (name.data[i] == '(') - (name.data[i] == ')');
    return name.size == 0 || depth > 0 ||
           (text_ends_with(previous, ")") && !memchr(name.data, ')', name.size));
}

/* Damage fails the cursor. False only when out of memory. */
static bool decode_line(struct r2rmap *map, struct cursor *line, bool has_end)
{
    uint32_t rva = read_column(line);
    uint32_t size = read_column(line);
    if (rva == SIGNATURE_LINE)
        read_guid(line, &map->identity);
    else if (rva == VERSION_LINE)
        map->identity.age = read_hex(line, 8);
    else if (rva == MACHINE_LINE) {
        uint32_t number = read_hex(line, 8);
        map->machine = MACHINES[number < COUNT_OF(MACHINES) ? number : 0];
    } else if (rva == IMAGE_LINE)
        read_image_line(map, line);
    else if (rva == CODE_LINE)
        return read_code_line(map, line);
    if (rva >= LOWEST_HEADER_LINE)
        return true;
    struct bytes name = cursor_rest(line);
    if (!has_end && is_cut_off(&map->table, name))
        cursor_fail(line);
    return symbol_table_add(&map->table, rva, size, name);
}

static bool decode(struct r2rmap *map, struct bytes text, const char *name, struct error *error)
{
    struct cursor in = cursor_over(text);
    for (uint64_t number = 1; cursor_left(&in) > 0; number++) {
        bool has_end;
        struct cursor line = read_line(&in, &has_end);
        if (cursor_left(&line) > 0 && !decode_line(map, &line, has_end))
            return false;
        if (!cursor_ok(&line))
            return error_set(error, ERROR_UNSUPPORTED, "cannot use %s: line %s is damaged or cut off",
                             printable(name).text, grouped(number).text);
    }
    return map->identity.age == 1 || file_refuse(error, name, "its format is not version 1");
}

static uint64_t rva_of(const void *item)
{
    return *(const uint32_t *)item;
}

bool r2rmap_read(struct r2rmap *map, const struct source *source, struct error *error)
{
    struct buffer content = {0};
    struct buffer text = {0};
    struct text_converter converter;
    *map = (struct r2rmap){0};
    bool ok = text_converter_init(&converter, error) &&
              file_read(source, 0, min_u64(source->size, RECOGNIZED_WITHIN), &content, error) &&
              (r2rmap_recognizes(buffer_bytes(&content)) ||
               file_refuse(error, source->name, "it is not an .r2rmap file")) &&
              file_read(source, 0, source->size, &content, error);
    if (ok)
        text_file_to_utf8(&converter, buffer_bytes(&content), &text);
    ok = ok && !text.failed && decode(map, buffer_bytes(&text), source->name, error) &&
         sort_by_key(map->methods.items, map->methods.count, sizeof *map->methods.items, rva_of) &&
         sort_by_key(map->return_addresses.items, map->return_addresses.count, sizeof(uint32_t), rva_of);
    symbol_table_seal(&map->table);
    text_converter_deinit(&converter);
    buffer_deinit(&content);
    buffer_deinit(&text);
    return ok;
}

void r2rmap_deinit(struct r2rmap *map)
{
    symbol_table_deinit(&map->table);
    vector_free(&map->methods);
    vector_free(&map->return_addresses);
}

bool r2rmap_as_image(const struct r2rmap *map, const char *name, struct pe *pe, struct r2r *r2r,
                     struct error *error)
{
    *pe = (struct pe){.name = strdup(name),
                      .kind = PE_READYTORUN,
                      .machine = map->machine,
                      .image_size = map->image_size,
                      .il_pdb = map->il_pdb,
                      .native_pdb = map->native_pdb,
                      .r2rmap = map->identity};
    *r2r = (struct r2r){.pe = pe, .map = map};
    if (!pe->name)
        return false;
    if (map->image_size == 0)
        return file_refuse(
            error, name,
            "this trace has no load addresses, and only a whole map from `jitstack symbols` can "
            "find one; make it again from the DLL, or give the DLL");
    uint64_t end = 0;
    for (uint32_t i = 0; i < map->methods.count; i++) {
        struct rva_range code = map->methods.items[i].code;
        if (code.rva < end || code.size == 0 || (uint64_t)code.rva + code.size > map->image_size)
            return file_refuse(error, name, "its methods overlap or lie outside the image");
        end = code.rva + code.size;
        if (!vector_push(&r2r->methods, map->methods.items[i]) ||
            !vector_push(&r2r->parts, (struct r2r_part){code, i}))
            return false;
    }
    return true;
}

static unsigned machine_number(enum pe_machine machine)
{
    for (unsigned i = 0; i < COUNT_OF(MACHINES); i++)
        if (MACHINES[i] == machine)
            return i;
    return 0;
}

static void write_guid(const struct debug_identity *identity, struct buffer *out)
{
    for (size_t i = 0; i < sizeof identity->guid; i++)
        buffer_format(out, "%02X", identity->guid[i]);
}

static void write_code_line(const struct r2r *r2r, const struct r2r_part *part, struct buffer *out)
{
    const struct r2r_method *method = &r2r->methods.items[part->method];
    bool is_found_by_token =
        r2r->component_count == 0 && !method->instance && part->code.rva == method->code.rva;
    buffer_format(out, "%08X 00 %X %X %X", CODE_LINE, part->code.rva, part->code.size,
                  is_found_by_token ? method->token : 0);
    struct bytes code = pe_bytes(r2r->pe, part->code);
    for (uint32_t size = 1, last = 0; size <= code.size; size++)
        if (ends_with_call(r2r->pe, (struct bytes){code.data, size}, part->code.rva + size)) {
            buffer_format(out, " %X", size - last);
            last = size;
        }
    buffer_text(out, "\n");
}

/* The image's line comes last, so that a map that was cut off has no outline. */
static void write_outline(const struct r2r *r2r, struct buffer *out)
{
    const struct pe *pe = r2r->pe;
    for (size_t i = 0; i < r2r->parts.count; i++)
        write_code_line(r2r, &r2r->parts.items[i], out);
    buffer_format(out, "%08X 00 %X ", IMAGE_LINE, pe->image_size);
    write_guid(&pe->il_pdb, out);
    buffer_format(out, " %X ", pe->il_pdb.age);
    write_guid(&pe->native_pdb, out);
    buffer_format(out, " %X ", pe->native_pdb.age);
    escape_text(out, ESCAPE_TERMINAL, path_base_name(pe->name));
    buffer_text(out, "\n");
}

void r2rmap_write(const struct r2r *r2r, const struct symbol_table *table, struct buffer *out)
{
    const struct pe *pe = r2r->pe;
    buffer_format(out, "%08X 00 ", SIGNATURE_LINE);
    write_guid(&pe->r2rmap, out);
    buffer_format(out, "\n%08X 00 1\n%08X 00 %u\n%08X 00 %u\n%08X 00 1\n", VERSION_LINE, OS_LINE,
                  (unsigned)pe->os, MACHINE_LINE, machine_number(pe->machine), ABI_LINE);
    for (size_t i = 0; i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        if (symbol->is_shared)
            continue;
        buffer_format(out, "%08X %02X ", symbol->rva, symbol->size);
        /* A line break in a name must not start a line of its own. */
        escape_text(out, ESCAPE_TERMINAL, symbol_name(table, symbol));
        buffer_text(out, "\n");
    }
    write_outline(r2r, out);
}
