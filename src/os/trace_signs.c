#include "os/trace_signs.h"

#include "base/cursor.h"
#include "base/text.h"
#include "os/bundle.h"
#include "os/split_archive.h"
#include "os/unpack.h"

#include <string.h>

enum {
    SEARCHED_SIZE = 4 * 1024 * 1024,
    BUFFER_HEADER_SIZE = 72,
    BUFFER_ALIGNMENT = 1024,
    MAX_BUFFER_SIZE = 16 * 1024 * 1024,
};

#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

static bool has_at(struct bytes bytes, size_t offset, struct bytes part)
{
    return bytes.size >= offset + part.size && memcmp(bytes.data + offset, part.data, part.size) == 0;
}

static bool contains(struct bytes bytes, struct bytes part)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] == part.data[0] && has_at(bytes, i, part))
            return true;
    return false;
}

static bool is_binary(struct bytes bytes)
{
    for (size_t i = 0; i < min_u64(bytes.size, UNPACK_PEEK_SIZE); i++)
        if (bytes.data[i] < '\t')
            return true;
    return false;
}

/* The header of an ETL's first buffer, and then that of a kernel event. */
static bool starts_as_etl(struct bytes bytes)
{
    if (bytes.size < BUFFER_HEADER_SIZE + 4)
        return false;
    const uint8_t *event = bytes.data + BUFFER_HEADER_SIZE;
    uint32_t size = load_u32(bytes.data);
    return size > BUFFER_HEADER_SIZE && size <= MAX_BUFFER_SIZE && (event[2] == 1 || event[2] == 2) &&
           event[3] == 0xc0;
}

static bool starts_as_trace(struct bytes bytes)
{
    return (has_at(bytes, 0, LITERAL("Nettrace")) && is_binary(bytes)) ||
           has_at(bytes, 4, LITERAL("!FastSerialization.1")) || has_at(bytes, 0, LITERAL("PERFILE2")) ||
           bundle_recognizes(bytes) || starts_as_etl(bytes);
}

/* A buffer's header has the buffer's size and how much of it is used. An event's marker follows. */
static bool has_etl_buffer(struct bytes bytes)
{
    for (size_t at = 0; at + BUFFER_HEADER_SIZE + 4 <= bytes.size; at += BUFFER_ALIGNMENT) {
        uint32_t size = load_u32(bytes.data + at);
        uint32_t used = load_u32(bytes.data + at + 48);
        if (size % BUFFER_ALIGNMENT == 0 && size <= MAX_BUFFER_SIZE && used > BUFFER_HEADER_SIZE &&
            used <= size && at % size == 0 && bytes.data[at + BUFFER_HEADER_SIZE + 3] == 0xc0)
            return true;
    }
    return false;
}

static bool is_trace_file_name(const char *name)
{
    return text_ends_with(name, ".etl") || text_ends_with(name, ".nettrace") ||
           text_ends_with(name, ".netperf") || text_ends_with(name, "perf.data");
}

static bool has_remains_of_trace(const char *name, struct bytes bytes)
{
    return (is_trace_file_name(name) && is_binary(bytes)) || has_etl_buffer(bytes) ||
           contains(bytes, LITERAL("\0\0\0EventBlock\6")) ||
           contains(bytes, LITERAL("\0\0\0MetadataBlock\6"));
}

/* The later parts of a split archive have no signature, so only their names tell. */
static bool is_closed_archive(const char *name, struct bytes bytes)
{
    const struct bytes signatures[] = {LITERAL("PK\7\10"), LITERAL("Rar!"), LITERAL("MSCF"), LITERAL("BZh")};
    static const char *const endings[] = {".zip", ".7z",  ".gz",  ".tgz",
                                          ".xz",  ".tar", ".zst", ".diagsession"};
    bool is_archive = is_split_part_name(name);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        is_archive |= has_at(bytes, 0, signatures[i]);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        is_archive |= text_ends_with(name, endings[i]);
    return is_archive && is_binary(bytes);
}

bool entry_may_be_trace(const char *name, struct bytes first_bytes)
{
    /* macOS adds "._NAME" for each file, and a symbol store has cabinets named "x.pd_". PerfView's own files
     * and heap snapshots start as a netperf does. */
    if (has_at(first_bytes, 0, LITERAL("\0\5\x16\7")) || text_ends_with(name, "_") ||
        text_ends_with(name, ".etlx") || text_ends_with(name, ".gcdump") || unpack_recognizes(first_bytes))
        return false;
    return starts_as_trace(first_bytes) || has_remains_of_trace(name, first_bytes) ||
           is_closed_archive(name, first_bytes);
}

static bool note_entry(void *context, const char *name, struct bytes first_bytes)
{
    *(bool *)context |= starts_as_trace(first_bytes) || entry_may_be_trace(name, first_bytes);
    return false;
}

static bool goes_on(void *context, const struct source *archive, uint64_t done)
{
    (void)archive;
    (void)done;
    return !*(bool *)context;
}

static const char UNREADABLE_ARCHIVE[] = "is an archive that cannot be read whole and may hold a trace";

static const char *signs_in_archive(const struct source *archive)
{
    bool has_trace = false;
    struct error error = {0};
    struct unpack_job job = {.is_wanted = note_entry,
                             .progress = goes_on,
                             .context = &has_trace,
                             .error = &error,
                             .accepts_damage = true};
    bool is_whole = unpack_archive(&job, archive) && !job.is_damaged && !job.is_nested_too_deep &&
                    !is_split_part(archive);
    return has_trace ? "is an archive of a trace" : is_whole ? NULL : UNREADABLE_ARCHIVE;
}

const char *trace_signs_in(const struct source *file)
{
    struct error error = {0};
    struct buffer start = {0};
    size_t size = (size_t)min_u64(file->size, SEARCHED_SIZE);
    uint8_t *room = buffer_extend(&start, size);
    struct bytes bytes = buffer_bytes(&start);
    const char *signs = NULL;
    if (size > 0 && (!room || !source_read(file, 0, room, size, &error)))
        signs = "cannot be read and may be a trace";
    else if (starts_as_trace(bytes))
        signs = "is a trace";
    else if (unpack_recognizes(bytes))
        signs = signs_in_archive(file);
    else if (has_remains_of_trace(file->name, bytes))
        signs = "seems to be a damaged trace";
    else if (is_closed_archive(file->name, bytes) || (is_binary(bytes) && is_split_part(file)))
        signs = UNREADABLE_ARCHIVE;
    buffer_deinit(&start);
    return signs;
}
