#include "image/bundle.h"

#include "base/escape.h"
#include "image/elf.h"
#include "image/embedded.h"
#include "image/file.h"
#include "image/pe.h"

enum {
    OLDEST_VERSION = 1, /* .NET Core 3 */
    NEWEST_VERSION = 6, /* .NET 6 and later, the first with compression */
    MOST_ENTRIES = 100000,
    LARGEST_MANIFEST = 16 << 20,
    LARGEST_ENTRY = 1 << 30,
    LARGEST_HOST_DATA = 4 << 20, /* the hosts of .NET 10 have less than 1 MB */
    LARGEST_BLOCK_HEADER = 1024, /* of deflate */
    ELF_SEGMENT_IS_WRITABLE = 2,
    MACH_HEADER_SIZE = 32,
    MACH_SEGMENT = 0x19,
    LARGEST_MACH_COMMANDS = 64 << 10,
};

static const uint32_t PE_SECTION_IS_WRITABLE = 0x80000000;

/* Every host has these bytes in its data. The eight before them are the manifest's offset, or 0. */
static const uint8_t MARKER[] = {0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93,
                                 0x02, 0x14, 0xd7, 0xa0, 0x32, 0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae,
                                 0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae};

struct marker_search {
    const struct source *source;
    struct buffer data;
    uint64_t bytes_left;
    uint64_t manifest; /* its offset; 0 until it is found */
};

static void search_range(struct marker_search *search, uint64_t offset, uint64_t size)
{
    struct error ignored;
    size = min_u64(size, search->bytes_left);
    search->bytes_left -= size;
    if (search->manifest || size < 8 + sizeof MARKER ||
        !file_read(search->source, offset, size, &search->data, &ignored))
        return;
    const uint8_t *last = search->data.data + size - sizeof MARKER;
    for (const uint8_t *at = search->data.data + 8;
         !search->manifest && at <= last && (at = memchr(at, MARKER[0], (size_t)(last - at) + 1)); at++)
        if (memcmp(at, MARKER, sizeof MARKER) == 0)
            search->manifest = load_u64(at - 8);
}

static bool search_elf(struct marker_search *search)
{
    struct error error = {0};
    struct source *copy = source_duplicate(search->source, &error);
    struct elf *elf = copy ? elf_create(copy, &error) : NULL;
    if (!elf)
        return error.kind != ERROR_OUT_OF_MEMORY;
    for (const struct elf_segment *segment = elf->segments.items; segment < vector_end(&elf->segments);
         segment++)
        if (segment->type == ELF_SEGMENT_LOAD && segment->flags & ELF_SEGMENT_IS_WRITABLE)
            search_range(search, segment->offset, segment->file_size);
    elf_destroy(elf);
    return true;
}

static bool search_pe(struct marker_search *search)
{
    struct error error = {0};
    struct pe pe;
    bool ok = pe_init(&pe, search->source, PE_HEADERS, &error);
    for (size_t i = 0; ok && pe.contents_size < search->source->size && i < pe.sections.count; i++)
        if (pe.sections.items[i].flags & PE_SECTION_IS_WRITABLE)
            search_range(search, pe.sections.items[i].file_offset, pe.sections.items[i].file_size);
    pe_deinit(&pe);
    return ok || error.kind != ERROR_OUT_OF_MEMORY;
}

static bool search_mach(struct marker_search *search, uint32_t commands_size)
{
    struct error ignored;
    struct buffer commands = {0};
    bool ok = file_read(search->source, MACH_HEADER_SIZE, min_u64(commands_size, LARGEST_MACH_COMMANDS),
                        &commands, &ignored);
    for (struct cursor in = cursor_over(buffer_bytes(&commands)); ok && cursor_left(&in) > 0;) {
        uint32_t type = cursor_u32(&in);
        struct cursor command = cursor_over(cursor_bytes(&in, (uint64_t)cursor_u32(&in) - 8));
        struct bytes name = cursor_bytes(&command, 16);
        cursor_skip(&command, 16);
        uint64_t offset = cursor_u64(&command);
        uint64_t size = cursor_u64(&command);
        if (type == MACH_SEGMENT && bytes_start_with(name, "__DATA"))
            search_range(search, offset, size);
    }
    ok = !commands.failed;
    buffer_deinit(&commands);
    return ok;
}

/* Only the host's writable data is searched, so other programs cost little. False when out of memory. */
static bool find_manifest(const struct source *source, uint64_t *offset)
{
    struct marker_search search = {.source = source, .bytes_left = LARGEST_HOST_DATA};
    struct error ignored;
    uint8_t header[MACH_HEADER_SIZE];
    struct bytes first = {header, sizeof header};
    bool ok = true;
    if (source->size < sizeof header || !source_read(source, 0, header, sizeof header, &ignored))
        first.size = 0;
    if (elf_recognizes(first))
        ok = search_elf(&search);
    else if (pe_recognizes(first))
        ok = search_pe(&search);
    else if (bytes_start_with(first, "\xcf\xfa\xed\xfe"))
        ok = search_mach(&search, load_u32(header + 20));
    *offset = search.manifest;
    ok = ok && !search.data.failed;
    buffer_deinit(&search.data);
    return ok;
}

static struct bytes read_text(struct cursor *in)
{
    return cursor_bytes(in, cursor_varuint(in));
}

/* Damage fails the cursor. `room` is what earlier entries leave of the file, since no two overlap. */
static bool add_entry(struct bundle *bundle, struct cursor *in, uint32_t version, uint64_t *room)
{
    struct bundle_entry entry = {.offset = cursor_u64(in)};
    entry.size = cursor_u64(in);
    uint64_t compressed_size = version >= NEWEST_VERSION ? cursor_u64(in) : 0;
    cursor_skip(in, 1); /* its kind */
    struct bytes path = read_text(in);
    entry.is_compressed = compressed_size > 0;
    entry.stored_size = entry.is_compressed ? compressed_size : entry.size;
    if (path.size == 0 || memchr(path.data, 0, path.size) || entry.stored_size > *room ||
        entry.offset > bundle->source->size - entry.stored_size) {
        cursor_fail(in);
        return true;
    }
    *room -= entry.stored_size;
    entry.path = arena_copy(&bundle->paths, path.data, path.size);
    return entry.path && vector_push(&bundle->entries, entry);
}

static bool decode_manifest(struct bundle *bundle, struct cursor in, struct error *error)
{
    const char *name = bundle->source->name;
    uint32_t version = cursor_u32(&in);
    uint32_t minor_version = cursor_u32(&in);
    uint32_t count = cursor_u32(&in);
    if (cursor_ok(&in) && (version < OLDEST_VERSION || version > NEWEST_VERSION))
        return error_set(error, ERROR_UNSUPPORTED,
                         "cannot use %s: its single-file format is %u.%u, and only %d to %d are supported",
                         printable(name).text, version, minor_version, OLDEST_VERSION, NEWEST_VERSION);
    if (count > MOST_ENTRIES)
        return file_refuse(error, name, "it lists more than 100,000 files");
    read_text(&in);                                      /* its id */
    cursor_skip(&in, version > OLDEST_VERSION ? 40 : 0); /* the places of two JSON files, and flags */
    uint64_t room = bundle->source->size;
    for (uint32_t i = 0; i < count && cursor_ok(&in); i++)
        if (!add_entry(bundle, &in, version, &room))
            return false;
    return cursor_ok(&in) || file_refuse(error, name, "its list of files is damaged or cut off");
}

bool bundle_init(struct bundle *bundle, struct source *source, struct error *error)
{
    *bundle = (struct bundle){.source = source};
    uint64_t offset;
    if (!find_manifest(source, &offset))
        return false;
    if (offset == 0)
        return true;
    struct buffer manifest = {0};
    bool ok = file_read(source, offset, min_u64(source->size - offset, LARGEST_MANIFEST), &manifest, error) &&
              decode_manifest(bundle, cursor_over(buffer_bytes(&manifest)), error);
    buffer_deinit(&manifest);
    if (!ok)
        bundle->entries.count = 0;
    return ok;
}

void bundle_deinit(struct bundle *bundle)
{
    source_destroy(bundle->source);
    vector_free(&bundle->entries);
    arena_deinit(&bundle->paths);
    *bundle = (struct bundle){0};
}

static struct source *unpack_entry(const struct bundle *bundle, const struct bundle_entry *entry,
                                   const char *name, struct error *error)
{
    struct buffer packed = {0};
    struct buffer content = {0};
    bool ok = (entry->size <= LARGEST_ENTRY || file_refuse(error, name, "it is larger than 1 GiB")) &&
              file_read(bundle->source, entry->offset, entry->stored_size, &packed, error);
    struct cursor in = cursor_over(buffer_bytes(&packed));
    ok = ok && embedded_inflate(&in, (uint32_t)entry->size, &content) &&
         (cursor_ok(&in) || file_refuse(error, name, "its compressed data is damaged"));
    buffer_deinit(&packed);
    struct source *source = ok ? source_create_in_memory(buffer_bytes(&content), name) : NULL;
    buffer_deinit(&content);
    return source;
}

struct source *bundle_open_entry(const struct bundle *bundle, const struct bundle_entry *entry,
                                 struct error *error)
{
    struct buffer text = {0};
    buffer_format(&text, "%s/%s", bundle->source->name, entry->path);
    const char *name = buffer_string(&text);
    struct source *source = text.failed ? NULL
                            : entry->is_compressed
                                ? unpack_entry(bundle, entry, name, error)
                                : source_create_part(bundle->source, entry->offset, entry->size, name, error);
    if (source) {
        source->identity = bundle->source->identity;
        source->modified = bundle->source->modified;
    }
    buffer_deinit(&text);
    return source;
}

bool bundle_unpack_start(const struct bundle *bundle, const struct bundle_entry *entry, uint32_t size,
                         struct buffer *out, struct error *error)
{
    struct buffer packed = {0};
    /* A code of deflate takes two bytes at most. */
    uint64_t enough = LARGEST_BLOCK_HEADER + (uint64_t)2 * size;
    out->size = 0;
    bool ok = file_read(bundle->source, entry->offset, min_u64(entry->stored_size, enough), &packed, error);
    struct cursor in = cursor_over(buffer_bytes(&packed));
    ok = ok && embedded_inflate(&in, size, out);
    out->size = (size_t)min_u64(out->size, size);
    buffer_deinit(&packed);
    return ok;
}
