#include "image/pe.h"

#include "base/text.h"
#include "image/file.h"

#include <stdio.h>

enum {
    FILE_HEADER_SIZE = 24,
    MOST_SECTIONS = 96,
    DEBUG_ENTRY_SIZE = 28,
    MOST_DEBUG_ENTRIES = 64,
    LARGEST_DEBUG_RECORD = 4096,
    DEBUG_CODEVIEW = 2,
    DEBUG_EMBEDDED_PDB = 17,
    DEBUG_PDB_CHECKSUM = 19,
    DEBUG_R2RMAP = 21,
    PORTABLE_PDB_MINOR_VERSION = 0x504d,
    CLI_HEADER_SIZE = 72,
    R2R_HEADER_SIZE = 16,
    R2R_SECTION_SIZE = 12,
    R2R_IS_COMPONENT = 0x20,
    R2R_SECTION_OWNER = 116,
    MOST_COMPONENT_SECTIONS = 16,
};

struct reading {
    struct pe *pe;
    const struct source *source;
    enum pe_depth depth;
    struct buffer scratch;
    struct rva_range cli_header;
    struct error *error;
};

bool pe_recognizes(struct bytes first_bytes)
{
    return bytes_start_with(first_bytes, "MZ");
}

static bool refuse(const struct reading *reading, const char *cause)
{
    return file_refuse(reading->error, reading->source->name, cause);
}

/* The cursor holds until the next read. */
static bool read_at(struct reading *reading, uint64_t offset, uint64_t size, struct cursor *in)
{
    bool ok = file_read(reading->source, offset, size, &reading->scratch, reading->error);
    *in = cursor_over(buffer_bytes(&reading->scratch));
    return ok;
}

static bool read_rva(struct reading *reading, uint32_t rva, uint32_t size, struct cursor *in)
{
    const struct pe_section *section = pe_section_at(reading->pe, rva);
    if (section && (uint64_t)rva - section->rva + size <= section->file_size)
        return read_at(reading, (uint64_t)section->file_offset + rva - section->rva, size, in);
    refuse(reading, "its headers point outside its sections");
    return false;
}

static struct rva_range read_range(struct cursor *in)
{
    struct rva_range range;
    range.rva = cursor_u32(in);
    range.size = cursor_u32(in);
    return range;
}

/* A ReadyToRun image for another OS has its machine xored with a mark, so that Windows will not load it. */
static void decode_machine(struct pe *pe, uint16_t field)
{
    static const enum pe_machine machines[] = {MACHINE_X86, MACHINE_ARM, MACHINE_X64, MACHINE_ARM64};
    static const uint16_t marks[] = {[PE_WINDOWS] = 0,      [PE_LINUX] = 0x7b79,  [PE_MACOS] = 0x4644,
                                     [PE_FREEBSD] = 0xadc4, [PE_NETBSD] = 0x1993, [PE_SUNOS] = 0x1992};
    pe->os = PE_WINDOWS;
    for (size_t os = PE_WINDOWS; os < COUNT_OF(marks); os++)
        for (size_t i = 0; i < COUNT_OF(machines); i++)
            if ((unsigned)(field ^ marks[os]) == machines[i]) {
                pe->machine = machines[i];
                pe->os = (enum pe_os)os;
            }
}

static bool decode_optional_header(struct reading *reading, struct bytes header)
{
    struct pe *pe = reading->pe;
    struct cursor in = cursor_over(header);
    uint16_t magic = cursor_u16(&in);
    unsigned pointer_size = magic == 0x20b ? 8 : 4;
    cursor_skip(&in, 30 - pointer_size);
    pe->preferred_base = cursor_pointer(&in, pointer_size);
    cursor_skip(&in, 24);
    pe->image_size = cursor_u32(&in);
    cursor_skip(&in, 4);
    pe->checksum = cursor_u32(&in);
    cursor_skip(&in, 8 + 4 * pointer_size);
    uint32_t count = cursor_u32(&in);
    struct rva_range directories[15] = {0};
    for (size_t i = 0; i < min_u64(count, COUNT_OF(directories)); i++)
        directories[i] = read_range(&in);
    pe->exports = directories[0];
    pe->functions = directories[3];
    pe->debug = directories[6];
    reading->cli_header = directories[14];
    return (cursor_ok(&in) && (magic == 0x10b || magic == 0x20b)) ||
           refuse(reading, "its optional header is damaged");
}

struct pe_section pe_decode_section(const uint8_t *header)
{
    struct pe_section section = {
        .size = load_u32(header + 8),
        .rva = load_u32(header + 12),
        .file_size = load_u32(header + 16),
        .file_offset = load_u32(header + 20),
        .flags = load_u32(header + 36),
    };
    memcpy(section.name, header, 8);
    if (section.size == 0)
        section.size = section.file_size;
    section.file_size = (uint32_t)min_u64(section.file_size, section.size);
    return section;
}

static bool decode_sections(struct reading *reading, struct bytes headers)
{
    uint64_t end = 0;
    for (size_t at = 0; at < headers.size; at += SECTION_HEADER_SIZE) {
        struct pe_section section = pe_decode_section(headers.data + at);
        if (reading->depth == PE_LOADED_HEADERS)
            section.file_offset = section.rva;
        if (section.rva < end || (uint64_t)section.rva + section.size > reading->pe->image_size)
            return refuse(reading, "its sections overlap or lie outside the image");
        if (section.file_size && (uint64_t)section.file_offset + section.file_size > reading->source->size)
            return refuse(reading, "it is cut off");
        end = section.rva + section.size;
        if (!vector_push(&reading->pe->sections, section))
            return false;
    }
    return true;
}

static bool read_headers(struct reading *reading)
{
    struct cursor in;
    if (!read_at(reading, 0, min_u64(reading->source->size, 64), &in))
        return false;
    bool is_pe = pe_recognizes(cursor_bytes(&in, 60));
    uint64_t offset = cursor_u32(&in);
    if (is_pe && !read_at(reading, offset, FILE_HEADER_SIZE, &in))
        return false;
    if (!is_pe || cursor_u32(&in) != 'P' + ('E' << 8))
        return refuse(reading, "it is not a PE file");
    decode_machine(reading->pe, cursor_u16(&in));
    uint32_t section_count = cursor_u16(&in);
    reading->pe->timestamp = cursor_u32(&in);
    cursor_skip(&in, 8);
    uint32_t optional_size = cursor_u16(&in);
    if (section_count > MOST_SECTIONS)
        return refuse(reading, "it has too many sections");
    return read_at(reading, offset + FILE_HEADER_SIZE, optional_size + section_count * SECTION_HEADER_SIZE,
                   &in) &&
           decode_optional_header(reading, cursor_bytes(&in, optional_size)) &&
           decode_sections(reading, cursor_rest(&in));
}

static bool read_kind(struct reading *reading)
{
    struct pe *pe = reading->pe;
    struct cursor in;
    if (reading->cli_header.rva == 0) {
        /* A composite image of .NET 5 has no CLI header, but nothing else has another OS's mark. */
        pe->kind = pe->os == PE_WINDOWS ? PE_NATIVE : PE_READYTORUN;
        return true;
    }
    if (!read_rva(reading, reading->cli_header.rva, CLI_HEADER_SIZE, &in))
        return false;
    cursor_skip(&in, 8);
    pe->metadata = read_range(&in);
    cursor_skip(&in, 48);
    pe->native_header = read_range(&in);
    pe->kind = PE_IL;
    if (pe->native_header.rva == 0)
        return true;
    if (!read_rva(reading, pe->native_header.rva, 4, &in))
        return false;
    pe->kind = cursor_u32(&in) == load_u32((const uint8_t *)"RTR") ? PE_READYTORUN : PE_NGEN;
    return true;
}

/* The ReadyToRun header of a component only names the composite image. */
static bool read_composite_name(struct reading *reading)
{
    struct pe *pe = reading->pe;
    struct cursor in;
    if (!read_rva(reading, pe->native_header.rva, R2R_HEADER_SIZE, &in))
        return false;
    if (!(load_u32(in.at + 8) & R2R_IS_COMPONENT))
        return true;
    uint32_t count = (uint32_t)min_u64(load_u32(in.at + 12), MOST_COMPONENT_SECTIONS);
    if (!read_rva(reading, pe->native_header.rva + R2R_HEADER_SIZE, count * R2R_SECTION_SIZE, &in))
        return false;
    struct rva_range name = {0};
    while (cursor_left(&in) > 0) {
        bool is_owner = cursor_u32(&in) == R2R_SECTION_OWNER;
        struct rva_range section = read_range(&in);
        name = is_owner ? section : name;
    }
    if (name.size == 0 || name.size >= sizeof pe->composite_name)
        return refuse(reading, "the name of its composite image is missing or too long");
    if (!read_rva(reading, name.rva, name.size, &in))
        return false;
    memcpy(pe->composite_name, in.at, name.size);
    pe->kind = PE_IL;
    return true;
}

/* CodeView and .r2rmap records share this layout. */
static struct debug_identity decode_identity(struct cursor *in, const char *magic)
{
    struct debug_identity identity = {0};
    bool has_magic = bytes_equal(cursor_bytes(in, 4), magic);
    struct bytes guid = cursor_bytes(in, sizeof identity.guid);
    identity.age = cursor_u32(in);
    struct bytes path = cursor_stringz(in);
    identity.is_present = has_magic && cursor_ok(in);
    if (identity.is_present) {
        memcpy(identity.guid, guid.data, guid.size);
        snprintf(identity.name, sizeof identity.name, "%s", path_base_name((const char *)path.data));
    }
    return identity;
}

/* The text goes into a request to a symbol server, so only the algorithms of the format are taken. */
static void decode_pdb_checksum(struct pe *pe, struct cursor *in)
{
    struct bytes algorithm = cursor_stringz(in);
    struct bytes hash = cursor_rest(in);
    bool is_known = (bytes_equal(algorithm, "SHA256") && hash.size == 32) ||
                    (bytes_equal(algorithm, "SHA384") && hash.size == 48) ||
                    (bytes_equal(algorithm, "SHA512") && hash.size == 64);
    if (!is_known || pe->pdb_checksum[0])
        return;
    snprintf(pe->pdb_checksum, sizeof pe->pdb_checksum, "%s:", (const char *)algorithm.data);
    for (size_t i = 0; i < hash.size; i++)
        snprintf(pe->pdb_checksum + algorithm.size + 1 + 2 * i, 3, "%02x", hash.data[i]);
}

static bool read_debug_entry(struct reading *reading, uint32_t rva)
{
    struct pe *pe = reading->pe;
    struct cursor in;
    if (!read_rva(reading, rva, DEBUG_ENTRY_SIZE, &in))
        return false;
    cursor_skip(&in, 10);
    uint16_t minor_version = cursor_u16(&in);
    uint32_t type = cursor_u32(&in);
    uint32_t size = cursor_u32(&in);
    uint32_t record = cursor_u32(&in);
    uint32_t offset = cursor_u32(&in);
    if (type == DEBUG_EMBEDDED_PDB)
        pe->embedded_pdb = (struct rva_range){record, size};
    if (type != DEBUG_CODEVIEW && type != DEBUG_R2RMAP && type != DEBUG_PDB_CHECKSUM)
        return true;
    size = (uint32_t)min_u64(size, LARGEST_DEBUG_RECORD);
    if (!(record ? read_rva(reading, record, size, &in) : read_at(reading, offset, size, &in)))
        return false;
    if (type == DEBUG_PDB_CHECKSUM) {
        decode_pdb_checksum(pe, &in);
        return true;
    }

    struct debug_identity identity = decode_identity(&in, type == DEBUG_R2RMAP ? "R2RM" : "RSDS");
    struct debug_identity *place = &pe->il_pdb;
    if (type == DEBUG_R2RMAP)
        place = &pe->r2rmap;
    else if (pe->kind == PE_NATIVE || (pe->kind != PE_IL && text_ends_with(identity.name, ".ni.pdb")))
        place = &pe->native_pdb;
    identity.is_portable = place == &pe->il_pdb && minor_version == PORTABLE_PDB_MINOR_VERSION;
    if (!place->is_present)
        *place = identity;
    return true;
}

bool pe_init(struct pe *pe, const struct source *source, enum pe_depth depth, struct error *error)
{
    *pe = (struct pe){.name = strdup(source->name), .bundle_offset = source->start};
    struct reading reading = {.pe = pe, .source = source, .depth = depth, .error = error};
    bool ok = pe->name && read_headers(&reading) && read_kind(&reading);
    for (uint32_t i = 0; ok && i < min_u64(pe->debug.size / DEBUG_ENTRY_SIZE, MOST_DEBUG_ENTRIES); i++)
        ok = read_debug_entry(&reading, pe->debug.rva + i * DEBUG_ENTRY_SIZE);
    ok = ok && (pe->kind != PE_READYTORUN || pe->native_header.rva == 0 || read_composite_name(&reading));
    buffer_deinit(&reading.scratch);

    /* What follows the sections, such as a single-file program's assemblies, can be large. */
    uint64_t end = 0;
    for (size_t i = 0; i < pe->sections.count; i++)
        if (pe->sections.items[i].file_size > 0)
            end = max_u64(end, (uint64_t)pe->sections.items[i].file_offset + pe->sections.items[i].file_size);
    pe->contents_size = end;
    return ok && (depth != PE_WHOLE || (pe->contents = pieces_create(source, end, error)));
}

void pe_deinit(struct pe *pe)
{
    free(pe->name);
    vector_free(&pe->sections);
    pieces_destroy(pe->contents);
    *pe = (struct pe){0};
}

const struct pe_section *pe_section_at(const struct pe *pe, uint32_t rva)
{
    size_t count = vector_count_up_to(&pe->sections, rva);
    const struct pe_section *section = count ? &pe->sections.items[count - 1] : NULL;
    return section && rva - section->rva < section->size ? section : NULL;
}

struct bytes pe_bytes_from(const struct pe *pe, uint32_t rva, uint64_t most)
{
    const struct pe_section *section = pe_section_at(pe, rva);
    if (!section || rva - section->rva >= section->file_size || !pe->contents)
        return (struct bytes){0};
    uint32_t offset = rva - section->rva;
    return pieces_get(pe->contents, (uint64_t)section->file_offset + offset,
                      min_u64(most, section->file_size - offset));
}

struct bytes pe_bytes(const struct pe *pe, struct rva_range range)
{
    struct bytes bytes = pe_bytes_from(pe, range.rva, range.size);
    return bytes.size == range.size ? bytes : (struct bytes){0};
}

const char *pe_kind_name(enum pe_kind kind)
{
    static const char *const names[] = {"native", "il", "ngen", "readytorun"};
    return names[kind];
}

bool debug_identity_equal(const struct debug_identity *a, const struct debug_identity *b)
{
    return a->is_present && b->is_present && a->age == b->age &&
           memcmp(a->guid, b->guid, sizeof a->guid) == 0;
}

struct debug_key debug_key(const struct debug_identity *identity)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    struct debug_key key;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        snprintf(key.text + 2 * i, 3, "%02X", identity->guid[order[i]]);
    snprintf(key.text + 32, 9, "%X", identity->is_portable ? UINT32_MAX : identity->age);
    return key;
}
