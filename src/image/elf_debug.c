#include "image/elf_debug.h"

#include "base/text.h"
#include "image/file.h"
#include "os/unpack.h"

#include <zlib.h>
#include <zstd.h>

enum {
    LARGEST_EMBEDDED = 64 << 20,
    LARGEST_SECTION = 256 << 20,
    HIGHEST_PACKING_RATIO = 1100, /* a little more than zlib can reach */
    SECTION_IS_PACKED = 0x800,
    PACKED_WITH_ZLIB = 1,
    PACKED_WITH_ZSTD = 2,
};

struct debug_link elf_debug_link(const struct elf *elf)
{
    struct debug_link link = {0};
    const struct elf_section *section = elf_find_section(elf, ".gnu_debuglink");
    uint8_t content[sizeof link.name + 4];
    struct error ignored;
    if (!section || section->size > sizeof content || section->offset > elf->source->size ||
        !source_read(elf->source, section->offset, content, (size_t)section->size, &ignored))
        return link;
    struct cursor in = cursor_over((struct bytes){content, (size_t)section->size});
    struct bytes name = cursor_stringz(&in);
    cursor_skip(&in, 3 - name.size % 4);
    link.checksum = cursor_u32(&in);
    if (cursor_ok(&in) && name.size > 0 && !strpbrk((const char *)name.data, "/\\:"))
        memcpy(link.name, name.data, name.size);
    return link;
}

static bool has_checksum(const struct source *source, uint32_t wanted)
{
    uLong checksum = 0;
    for (uint64_t offset = 0; offset < source->size;) {
        uint8_t chunk[32 * 1024];
        size_t size = (size_t)min_u64(sizeof chunk, source->size - offset);
        struct error ignored;
        if (!source_read(source, offset, chunk, size, &ignored))
            return false;
        checksum = crc32(checksum, chunk, (uInt)size);
        offset += size;
    }
    return checksum == wanted;
}

bool elf_is_debug_file_of(const struct elf *debug, const struct elf *elf)
{
    if (debug->build_id.size > 0 && elf->build_id.size > 0)
        return build_id_equal(&debug->build_id, &elf->build_id);
    struct debug_link link = elf_debug_link(elf);
    return link.name[0] && has_checksum(debug->source, link.checksum);
}

void build_id_path(const struct build_id *id, struct buffer *out)
{
    buffer_text(out, ".build-id/");
    for (size_t i = 0; i < id->size; i++)
        buffer_format(out, i == 0 ? "%02x/" : "%02x", id->bytes[i]);
}

/* Empties the buffer for the next path. */
static bool try_path(const struct elf *elf, struct buffer *path, struct elf **debug)
{
    struct error error = {0};
    const char *text = buffer_string(path);
    struct elf *file = path->failed ? NULL : elf_open(text, &error);
    path->size = 0;
    if (file && elf_has_full_symbols(file) && elf_is_debug_file_of(file, elf))
        *debug = file;
    else
        elf_destroy(file);
    return file || error.kind != ERROR_OUT_OF_MEMORY;
}

bool elf_open_installed_debug_file(const struct elf *elf, const char *root, const char *path,
                                   struct elf **debug)
{
    static const struct {
        const char *before;
        const char *after;
    } around_folder[] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    struct buffer place = {0};
    bool ok = true;
    *debug = NULL;
    if (elf->build_id.size > 0) {
        buffer_format(&place, "%s/usr/lib/debug/", root);
        build_id_path(&elf->build_id, &place);
        buffer_text(&place, ".debug");
        ok = try_path(elf, &place, debug);
    }
    struct debug_link link = elf_debug_link(elf);
    for (size_t i = 0; ok && !*debug && link.name[0] && i < COUNT_OF(around_folder); i++) {
        buffer_format(&place, "%s%s%.*s%s%s", root, around_folder[i].before,
                      (int)(path_base_name(path) - path), path, around_folder[i].after, link.name);
        ok = try_path(elf, &place, debug);
    }
    buffer_deinit(&place);
    return ok;
}

struct unpacking {
    struct unpack_job job;
    struct source *content;
};

static bool is_elf(void *context, const char *entry_name, struct bytes first_bytes)
{
    (void)entry_name;
    return !((struct unpacking *)context)->content && elf_recognizes(first_bytes);
}

static bool take_content(void *context, const char *entry_name, struct source *content)
{
    (void)entry_name;
    ((struct unpacking *)context)->content = content;
    return true;
}

static bool is_within_limit(void *context, const struct source *archive, uint64_t done)
{
    (void)archive;
    (void)done;
    return ((struct unpacking *)context)->job.unpacked_size <= LARGEST_EMBEDDED;
}

static bool unpack_elf(struct bytes packed, const char *name, struct elf **elf)
{
    struct error error = {0};
    struct unpacking unpacking = {
        .job = {.is_wanted = is_elf, .take = take_content, .progress = is_within_limit, .error = &error}};
    unpacking.job.context = &unpacking;
    struct source *archive = source_create_in_memory(packed, name);
    bool ok = archive && unpack_archive(&unpacking.job, archive);
    source_destroy(archive);
    if (ok && unpacking.content && !unpacking.content->is_partly_unpacked) {
        *elf = elf_create(unpacking.content, &error);
        ok = *elf != NULL;
    } else {
        source_destroy(unpacking.content);
    }
    return ok || error.kind != ERROR_OUT_OF_MEMORY;
}

bool elf_open_embedded_debug_file(const struct elf *elf, struct elf **debug)
{
    *debug = NULL;
    const struct elf_section *section = elf_find_section(elf, ".gnu_debugdata");
    if (!section || section->size > LARGEST_EMBEDDED)
        return true;
    struct buffer packed = {0};
    bool ok = elf_read_if_there(elf, section->offset, section->size, &packed) &&
              (!bytes_start_with(buffer_bytes(&packed), "\xfd\x37zXZ") ||
               unpack_elf(buffer_bytes(&packed), elf->source->name, debug));
    buffer_deinit(&packed);
    return ok;
}

static bool unpack(uint32_t method, struct bytes packed, uint8_t *out, size_t size)
{
    uLongf unpacked = (uLongf)size;
    if (method == PACKED_WITH_ZLIB)
        return uncompress(out, &unpacked, packed.data, (uLong)packed.size) == Z_OK && unpacked == size;
    return method == PACKED_WITH_ZSTD && ZSTD_decompress(out, size, packed.data, packed.size) == size;
}

bool elf_unpack_section(const struct elf *elf, const char *name, struct buffer *out, struct error *error)
{
    const struct elf_section *section = elf_find_section(elf, name);
    out->size = 0;
    if (!section)
        return true;
    if (section->size > LARGEST_SECTION)
        return file_refuse(error, elf->source->name, "a section of debug information is larger than 256 MiB");
    if (!(section->flags & SECTION_IS_PACKED))
        return elf_read_section(elf, section, out, error);
    struct buffer packed = {0};
    bool ok = elf_read_section(elf, section, &packed, error);
    struct cursor in = cursor_over(buffer_bytes(&packed));
    uint32_t method = (uint32_t)cursor_pointer(&in, elf->pointer_size);
    uint64_t size = cursor_pointer(&in, elf->pointer_size);
    cursor_skip(&in, elf->pointer_size); /* the alignment */
    bool is_plausible = cursor_ok(&in) && size > 0 && size <= LARGEST_SECTION &&
                        size / HIGHEST_PACKING_RATIO <= cursor_left(&in);
    ok = ok && (!is_plausible || buffer_extend(out, (size_t)size));
    if (ok && !(is_plausible && unpack(method, cursor_rest(&in), out->data, out->size)))
        ok = file_refuse(error, elf->source->name,
                         "a packed section of debug information is damaged, or larger than 256 MiB");
    buffer_deinit(&packed);
    return ok;
}
