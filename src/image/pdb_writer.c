/* Each symbol becomes a public symbol, as in the PDBs of `ngen createpdb`, and a section contribution, which
 * gives it the size that a public symbol lacks. */
#include "image/pdb_writer.h"

#include "base/escape.h"
#include "base/text.h"
#include "image/file.h"
#include "image/msf.h"
#include "image/pdb_layout.h"

enum {
    GLOBALS_STREAM = PDB_ID_STREAM + 1,
    PUBLICS_STREAM,
    RECORDS_STREAM,
    SECTIONS_STREAM,
    NAMES_STREAM,
    MODULE_STREAM,
    STREAM_COUNT,
};

enum {
    BUCKET_COUNT = 4096,
    LONGEST_NAME = 0xfe00, /* a record's size has 16 bits */
};

struct public_symbol {
    struct bytes name;
    uint32_t bucket;
    uint32_t record; /* its offset in RECORDS_STREAM */
};

struct writer {
    const struct pe *pe;
    struct buffer streams[STREAM_COUNT];
    struct buffer contributions;
    struct buffer address_map;
    VECTOR(struct public_symbol) publics;
};

#define WRITE_EACH(out, size, ...) \
    write_each((out), (size), (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void write_each(struct buffer *out, size_t size, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_integer(out, values[i], size);
}

static void pad(struct buffer *out)
{
    buffer_fill(out, 0, (size_t)align_up(out->size, 4) - out->size);
}

/* Moves a finished part into its stream. */
static void append_part(struct buffer *out, struct buffer *part)
{
    buffer_append(out, part->data, part->size);
    out->failed |= part->failed;
    buffer_deinit(part);
}

static uint32_t bucket_of(struct bytes name)
{
    struct cursor in = cursor_over(name);
    uint32_t hash = 0;
    while (cursor_left(&in) >= 4)
        hash ^= cursor_u32(&in);
    if (cursor_left(&in) >= 2)
        hash ^= cursor_u16(&in);
    hash = (hash ^ cursor_u8(&in)) | 0x20202020;
    hash ^= hash >> 11;
    return (hash ^ hash >> 16) % BUCKET_COUNT;
}

static void write_contribution(struct buffer *out, uint64_t section, struct rva_range range, uint32_t flags)
{
    WRITE_EACH(out, 4, section, range.rva, range.size, flags, 0, 0, 0);
}

static bool add_symbol(struct writer *writer, const struct symbol *symbol, struct bytes name)
{
    const struct pe_section *section = pe_section_at(writer->pe, symbol->rva);
    if (!section || symbol->is_shared)
        return true;
    uint64_t number = (uint64_t)(section - writer->pe->sections.items) + 1;
    struct rva_range place = {symbol->rva - section->rva, symbol->size};
    struct buffer *records = &writer->streams[RECORDS_STREAM];
    name.size = (size_t)min_u64(name.size, LONGEST_NAME);
    struct public_symbol entry = {name, bucket_of(name), (uint32_t)records->size};

    WRITE_EACH(records, 2, align_up(15 + name.size, 4) - 2, S_PUB32);
    WRITE_EACH(records, 4, PUBLIC_FUNCTION, place.rva);
    buffer_integer(records, number, 2);
    buffer_append(records, name.data, name.size);
    buffer_fill(records, 0, 1);
    pad(records);
    write_contribution(&writer->contributions, number, place, section->flags);
    buffer_integer(&writer->address_map, entry.record, 4);
    return vector_push(&writer->publics, entry);
}

static bool is_ascii(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] >= 0x80)
            return false;
    return true;
}

/* A search by name stops early, and relies on this order within a bucket. */
static int compare_publics(const void *left, const void *right)
{
    const struct public_symbol *a = left;
    const struct public_symbol *b = right;
    if (a->bucket != b->bucket)
        return COMPARE(a->bucket, b->bucket);
    if (a->name.size != b->name.size)
        return COMPARE(a->name.size, b->name.size);
    bool folds = is_ascii(a->name) && is_ascii(b->name);
    for (size_t i = 0; i < a->name.size; i++) {
        int order = folds ? fold_case(a->name.data[i]) - fold_case(b->name.data[i])
                          : a->name.data[i] - b->name.data[i];
        if (order != 0)
            return order;
    }
    return COMPARE(a->record, b->record);
}

static void write_hash_table(const struct public_symbol *publics, size_t count, struct buffer *out)
{
    uint8_t is_used[BUCKET_COUNT / 8 + 4] = {0};
    struct buffer starts = {0};
    for (size_t i = 0; i < count; i++)
        if (i == 0 || publics[i].bucket != publics[i - 1].bucket) {
            is_used[publics[i].bucket / 8] |= (uint8_t)(1U << publics[i].bucket % 8);
            buffer_integer(&starts, i * 12, 4); /* the size of an entry in a 32-bit reader's memory */
        }
    WRITE_EACH(out, 4, UINT32_MAX, 0xf12f091a, count * 8, sizeof is_used + starts.size);
    for (size_t i = 0; i < count; i++)
        WRITE_EACH(out, 4, publics[i].record + 1, 1);
    buffer_append(out, is_used, sizeof is_used);
    append_part(out, &starts);
}

static void write_publics(struct writer *writer)
{
    struct buffer *out = &writer->streams[PUBLICS_STREAM];
    struct buffer hash_table = {0};
    vector_sort(&writer->publics, compare_publics);
    write_hash_table(writer->publics.items, writer->publics.count, &hash_table);
    WRITE_EACH(out, 4, hash_table.size, writer->address_map.size, 0, 0, 0, 0, 0);
    append_part(out, &hash_table);
    append_part(out, &writer->address_map);
    write_hash_table(NULL, 0, &writer->streams[GLOBALS_STREAM]);
}

static void write_info(const struct pe *pe, struct buffer *out)
{
    static const char names[] = "/names";
    WRITE_EACH(out, 4, 20000404, pe->timestamp, pe->native_pdb.age);
    buffer_append(out, pe->native_pdb.guid, sizeof pe->native_pdb.guid);
    buffer_integer(out, sizeof names, 4);
    buffer_append(out, names, sizeof names);
    /* The map of named streams: one of two slots used, none deleted. */
    WRITE_EACH(out, 4, 1, 2, 1, 1U << bucket_of(bytes_of(names)) % 2, 0, 0, NAMES_STREAM);
    WRITE_EACH(out, 4, 0, 20091201); /* says that there is an id stream */
}

static void write_no_types(struct buffer *out)
{
    WRITE_EACH(out, 4, 20040203, 56, 0x1000, 0x1000, 0, UINT32_MAX, 4, 0x8003, 0, 0, 0, 0, 0, 0);
}

static void write_no_strings(struct buffer *out)
{
    WRITE_EACH(out, 4, 0xeffeeffe, 1, 1);
    buffer_fill(out, 0, 1);
    WRITE_EACH(out, 4, 1, 0, 0);
}

static void write_sections(const struct pe *pe, struct buffer *headers, struct buffer *map)
{
    WRITE_EACH(map, 2, pe->sections.count, pe->sections.count);
    for (size_t i = 0; i < pe->sections.count; i++) {
        const struct pe_section *section = &pe->sections.items[i];
        buffer_append(headers, section->name, 8);
        WRITE_EACH(headers, 4, section->size, section->rva, section->file_size, section->file_offset, 0, 0, 0,
                   section->flags);
        /* Readable, with 32-bit addresses, and numbered like a section. */
        uint32_t flags = 0x109 | (section->flags & SECTION_EXECUTABLE ? SEGMENT_EXECUTABLE : 0);
        WRITE_EACH(map, 2, flags, 0, 0, i + 1, UINT16_MAX, UINT16_MAX);
        WRITE_EACH(map, 4, 0, section->size);
    }
}

/* Contributions must belong to a module. Its stream has a signature, no symbols and no references. */
static void write_module(const struct pe *pe, struct buffer *out, struct buffer *stream)
{
    WRITE_EACH(stream, 4, 4, 0);
    buffer_integer(out, 0, 4);
    write_contribution(out, UINT16_MAX, (struct rva_range){0}, 0);
    WRITE_EACH(out, 2, 0, MODULE_STREAM);
    buffer_integer(out, 4, 4);
    buffer_fill(out, 0, DBI_MODULE_SIZE - 40);
    for (int i = 0; i < 2; i++)
        buffer_append(out, pe->native_pdb.name, strlen(pe->native_pdb.name) + 1);
    pad(out);
}

static void write_dbi(struct writer *writer)
{
    struct buffer *out = &writer->streams[PDB_DBI_STREAM];
    struct buffer module = {0};
    struct buffer section_map = {0};
    struct buffer files = {0};
    struct buffer edits = {0};
    write_module(writer->pe, &module, &writer->streams[MODULE_STREAM]);
    write_sections(writer->pe, &writer->streams[SECTIONS_STREAM], &section_map);
    WRITE_EACH(&files, 2, 1, 0, 0, 0);
    write_no_strings(&edits);

    WRITE_EACH(out, 4, UINT32_MAX, 19990903, writer->pe->native_pdb.age);
    WRITE_EACH(out, 2, GLOBALS_STREAM, 0x8e00 /* as if by toolset 14.0 */, PUBLICS_STREAM, 0, RECORDS_STREAM,
               0);
    WRITE_EACH(out, 4, module.size, 4 + writer->contributions.size, section_map.size, files.size, 0, 0,
               2 * DBI_EXTRA_COUNT, edits.size);
    WRITE_EACH(out, 2, 0, writer->pe->machine, 0, 0);
    append_part(out, &module);
    buffer_integer(out, CONTRIBUTIONS_V1, 4);
    append_part(out, &writer->contributions);
    append_part(out, &section_map);
    append_part(out, &files);
    append_part(out, &edits);
    for (unsigned i = 0; i < DBI_EXTRA_COUNT; i++)
        buffer_integer(out, i == DBI_SECTIONS ? SECTIONS_STREAM : PDB_NO_STREAM, 2);
}

bool pdb_write(const struct pe *pe, const struct symbol_table *table, struct buffer *out, struct error *error)
{
    if (!pe->native_pdb.is_present)
        return error_set(error, ERROR_UNSUPPORTED, "%s names no .ni.pdb, so no tool would look for one",
                         printable(pe->name).text);
    struct writer writer = {.pe = pe};
    for (size_t i = 0; !out->failed && i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        out->failed = !add_symbol(&writer, symbol, bytes_of(symbol_name(table, symbol)));
    }
    write_info(pe, &writer.streams[PDB_INFO_STREAM]);
    write_no_types(&writer.streams[PDB_TYPE_STREAM]);
    write_no_types(&writer.streams[PDB_ID_STREAM]);
    write_no_strings(&writer.streams[NAMES_STREAM]);
    write_dbi(&writer);
    write_publics(&writer);
    msf_write(writer.streams, STREAM_COUNT, out);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        buffer_deinit(&writer.streams[i]);
    vector_free(&writer.publics);
    return !out->failed;
}
