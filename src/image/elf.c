#include "image/elf.h"

#include "base/text.h"
#include "image/file.h"
#include "os/folder.h"

enum {
    LARGEST_HEADER = 64,
    LARGEST_NOTES = 64 * 1024,
    MAX_NOTE_SEGMENTS = 16,
    LARGEST_SECTION_NAMES = 4 << 20,
    NOTE_BUILD_ID = 3,
};

struct build_id build_id_of(struct bytes bytes)
{
    struct build_id id = {0};
    if (bytes.size > 0 && bytes.size <= sizeof id.bytes) {
        id.size = (uint8_t)bytes.size;
        memcpy(id.bytes, bytes.data, bytes.size);
    }
    return id;
}

struct build_id build_id_parse(struct bytes text)
{
    struct build_id id = {0};
    if (text.size % 2 != 0 || text.size > 2 * sizeof id.bytes)
        return id;
    for (size_t i = 0; i < text.size; i += 2) {
        int high = hex_digit_value(text.data[i]);
        int low = hex_digit_value(text.data[i + 1]);
        if (high < 0 || low < 0)
            return (struct build_id){0};
        id.bytes[id.size++] = (uint8_t)(high << 4 | low);
    }
    return id;
}

void build_id_format(const struct build_id *id, struct buffer *out)
{
    for (size_t i = 0; i < id->size; i++)
        buffer_format(out, "%02x", id->bytes[i]);
}

static size_t size_without_padding(const struct build_id *id)
{
    size_t size = id->size;
    while (size > 0 && id->bytes[size - 1] == 0)
        size--;
    return size;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    size_t size = size_without_padding(a);
    return size > 0 && size == size_without_padding(b) && memcmp(a->bytes, b->bytes, size) == 0;
}

bool elf_read_if_there(const struct elf *elf, uint64_t offset, uint64_t size, struct buffer *out)
{
    struct error ignored;
    if (!file_read(elf->source, offset, size, out, &ignored))
        out->size = 0;
    return !out->failed;
}

struct table_place {
    uint64_t offset;
    uint16_t entry_size;
    uint16_t count;
};

static struct elf_segment read_segment(struct cursor *in, unsigned word)
{
    struct elf_segment segment = {.type = cursor_u32(in)};
    if (word == 8)
        segment.flags = cursor_u32(in);
    segment.offset = cursor_pointer(in, word);
    segment.address = cursor_pointer(in, word);
    cursor_skip(in, word); /* the physical address */
    segment.file_size = cursor_pointer(in, word);
    segment.memory_size = cursor_pointer(in, word);
    if (word == 4)
        segment.flags = cursor_u32(in);
    cursor_skip(in, word); /* the alignment */
    return segment;
}

static bool read_segments(struct elf *elf, struct table_place table, struct buffer *scratch,
                          struct error *error)
{
    if (table.count == 0)
        return true;
    if (table.entry_size != (elf->pointer_size == 8 ? 56 : 32) || table.count > 1024)
        return file_refuse(error, elf->source->name, "its table of segments is damaged");
    if (!file_read(elf->source, table.offset, (uint64_t)table.count * table.entry_size, scratch, error))
        return false;
    for (struct cursor in = cursor_over(buffer_bytes(scratch)); cursor_left(&in) > 0;)
        if (!vector_push(&elf->segments, read_segment(&in, elf->pointer_size)))
            return false;
    return true;
}

static struct elf_section read_section(struct cursor *in, unsigned word, const struct buffer *names)
{
    uint32_t name = cursor_u32(in);
    struct elf_section section = {.name = name < names->size ? (const char *)names->data + name : ""};
    section.type = cursor_u32(in);
    section.flags = cursor_pointer(in, word);
    section.address = cursor_pointer(in, word);
    section.offset = cursor_pointer(in, word);
    section.size = cursor_pointer(in, word);
    section.link = cursor_u32(in);
    cursor_skip(in, 4 + word); /* more about the link; the alignment */
    section.entry_size = cursor_pointer(in, word);
    return section;
}

/* A program runs without its sections, so a file is not refused for them. */
static bool read_sections(struct elf *elf, struct table_place table, uint16_t names_index,
                          struct buffer *scratch)
{
    if (table.entry_size != (elf->pointer_size == 8 ? 64 : 40) || names_index >= table.count)
        return true;
    if (!elf_read_if_there(elf, table.offset, (uint64_t)table.count * table.entry_size, scratch))
        return false;
    struct cursor in = cursor_at(buffer_bytes(scratch), (uint64_t)names_index * table.entry_size);
    struct elf_section names = read_section(&in, elf->pointer_size, &elf->section_names);
    bool ok =
        elf_read_if_there(elf, names.offset, min_u64(names.size, LARGEST_SECTION_NAMES), &elf->section_names);
    buffer_fill(&elf->section_names, 0, 1);
    ok = ok && !elf->section_names.failed;
    for (in = cursor_over(buffer_bytes(scratch)); ok && cursor_left(&in) > 0;)
        ok = vector_push(&elf->sections, read_section(&in, elf->pointer_size, &elf->section_names));
    return ok;
}

struct build_id build_id_in_notes(struct bytes notes)
{
    for (struct cursor in = cursor_over(notes); cursor_left(&in) > 0;) {
        uint32_t owner_size = cursor_u32(&in);
        uint32_t content_size = cursor_u32(&in);
        uint32_t type = cursor_u32(&in);
        struct bytes owner = cursor_bytes(&in, align_up(owner_size, 4));
        struct bytes content = cursor_bytes(&in, content_size);
        if (type == NOTE_BUILD_ID && owner.size == 4 && memcmp(owner.data, "GNU", 4) == 0)
            return build_id_of(content);
        cursor_skip(&in, align_up(content_size, 4) - content_size);
    }
    return (struct build_id){0};
}

static bool seek_build_id(struct elf *elf, uint64_t offset, uint64_t size, struct buffer *scratch)
{
    if (!elf_read_if_there(elf, offset, min_u64(size, LARGEST_NOTES), scratch))
        return false;
    elf->build_id = build_id_in_notes(buffer_bytes(scratch));
    return true;
}

/* The section comes first, since the segments of a debug file may point anywhere. */
static bool read_build_id(struct elf *elf, struct buffer *scratch)
{
    const struct elf_section *section = elf_find_section(elf, ".note.gnu.build-id");
    bool ok = !section || seek_build_id(elf, section->offset, section->size, scratch);
    for (size_t i = 0, tried = 0; ok && i < elf->segments.count && elf->build_id.size == 0; i++) {
        const struct elf_segment *segment = &elf->segments.items[i];
        if (segment->type == ELF_SEGMENT_NOTE && tried++ < MAX_NOTE_SEGMENTS)
            ok = seek_build_id(elf, segment->offset, segment->file_size, scratch);
    }
    return ok;
}

bool elf_recognizes(struct bytes first_bytes)
{
    return bytes_start_with(first_bytes, "\177ELF");
}

static bool read_headers(struct elf *elf, struct buffer *scratch, struct error *error)
{
    const char *name = elf->source->name;
    if (!file_read(elf->source, 0, min_u64(elf->source->size, LARGEST_HEADER), scratch, error))
        return false;
    struct cursor in = cursor_over(buffer_bytes(scratch));
    if (!elf_recognizes(cursor_bytes(&in, 4)))
        return file_refuse(error, name, "it is not an ELF file");
    uint8_t class = cursor_u8(&in);
    uint8_t byte_order = cursor_u8(&in);
    unsigned word = elf->pointer_size = class == 1 ? 4 : 8;
    cursor_skip(&in, 12); /* the rest of the identification; the type */
    elf->machine = cursor_u16(&in);
    cursor_skip(&in, 4 + word); /* the version; the entry point */
    struct table_place segments = {.offset = cursor_pointer(&in, word)};
    struct table_place sections = {.offset = cursor_pointer(&in, word)};
    cursor_skip(&in, 6); /* flags; the header's size */
    segments.entry_size = cursor_u16(&in);
    segments.count = cursor_u16(&in);
    sections.entry_size = cursor_u16(&in);
    sections.count = cursor_u16(&in);
    uint16_t names_index = cursor_u16(&in);
    if (!cursor_ok(&in) || (class != 1 && class != 2))
        return file_refuse(error, name, "its ELF header is damaged");
    if (byte_order != 1)
        return file_refuse(error, name, "it is not little-endian");
    return read_segments(elf, segments, scratch, error) &&
           read_sections(elf, sections, names_index, scratch) && read_build_id(elf, scratch);
}

struct elf *elf_create(struct source *source, struct error *error)
{
    struct elf *elf = source ? calloc(1, sizeof *elf) : NULL;
    if (!elf) {
        source_destroy(source);
        return NULL;
    }
    elf->source = source;
    struct buffer scratch = {0};
    bool ok = read_headers(elf, &scratch, error);
    buffer_deinit(&scratch);
    if (ok)
        return elf;
    elf_destroy(elf);
    return NULL;
}

struct elf *elf_open(const char *path, struct error *error)
{
    if (strcmp(path, "-") != 0 && path_is_file(path))
        return elf_create(source_open(path, error), error);
    file_refuse(error, path, "it is missing, or not a regular file");
    return NULL;
}

struct elf *elf_from_bytes(struct bytes bytes, const char *name, struct error *error)
{
    return elf_create(source_create_in_memory(bytes, name), error);
}

void elf_destroy(struct elf *elf)
{
    if (!elf)
        return;
    source_destroy(elf->source);
    vector_free(&elf->segments);
    vector_free(&elf->sections);
    buffer_deinit(&elf->section_names);
    free(elf);
}

const struct elf_segment *elf_find_segment(const struct elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->segments.count; i++)
        if (elf->segments.items[i].type == type)
            return &elf->segments.items[i];
    return NULL;
}

const struct elf_section *elf_find_section(const struct elf *elf, const char *name)
{
    for (size_t i = 0; i < elf->sections.count; i++) {
        const struct elf_section *section = &elf->sections.items[i];
        if (section->type != ELF_SECTION_NO_BITS && strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

static bool lies_in_file(const struct elf *elf, const struct elf_section *section)
{
    return section->type != ELF_SECTION_NO_BITS && section->offset <= elf->source->size &&
           section->size <= elf->source->size - section->offset;
}

const struct elf_section *elf_find_symbols(const struct elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->sections.count; i++) {
        const struct elf_section *table = &elf->sections.items[i];
        if (table->type == type)
            return table->entry_size == elf_symbol_size(elf) && lies_in_file(elf, table) &&
                           table->link < elf->sections.count &&
                           lies_in_file(elf, &elf->sections.items[table->link])
                       ? table
                       : NULL;
    }
    return NULL;
}

bool elf_read_segment(const struct elf *elf, const struct elf_segment *segment, struct buffer *out,
                      struct error *error)
{
    return file_read(elf->source, segment->offset, segment->file_size, out, error);
}

bool elf_read_section(const struct elf *elf, const struct elf_section *section, struct buffer *out,
                      struct error *error)
{
    return file_read(elf->source, section->offset, section->size, out, error);
}

bool elf_address_of_offset(const struct elf *elf, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < elf->segments.count; i++) {
        const struct elf_segment *segment = &elf->segments.items[i];
        if (segment->type == ELF_SEGMENT_LOAD && offset - segment->offset < segment->file_size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

bool elf_offset_of_address(const struct elf *elf, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < elf->segments.count; i++) {
        const struct elf_segment *segment = &elf->segments.items[i];
        if (segment->type == ELF_SEGMENT_LOAD && address - segment->address < segment->file_size) {
            *offset = address - segment->address + segment->offset;
            return true;
        }
    }
    return false;
}
