#include "image/portable_pdb.h"

#include "image/file.h"

/* Column numbers. */
enum {
    DOCUMENT_NAME = 0,
    DOCUMENT_ALGORITHM = 1,
    DOCUMENT_DIGEST = 2,
    LINES_DOCUMENT = 0,
    LINES_POINTS = 1,
    EXTRA_OWNER = 0,
    EXTRA_KIND = 1,
    EXTRA_VALUE = 2,
};

enum {
    OWNER_TAG_BITS = 5,
    OWNER_MODULE = 7,
    OWNER_DOCUMENT = 22,
    LINE_LIMIT = 0x20000000,
    /* Paths share their parts, so a hostile file could ask for gigabytes of them. */
    MOST_PATH_BYTES_PER_FILE_BYTE = 64,
};

/* A separator, then the blobs that it joins. Damage, or more than `room` bytes, fails the cursor. */
static void read_path(const struct ecma *metadata, struct cursor *in, uint64_t *room, struct buffer *out)
{
    uint8_t separator = cursor_u8(in);
    out->size = 0;
    for (bool is_first = true; cursor_left(in) > 0; is_first = false) {
        struct cursor blob = cursor_at(metadata->blobs, ecma_read_number(in));
        struct bytes part = cursor_bytes(&blob, ecma_read_number(&blob));
        if (!cursor_ok(&blob) || part.size >= *room) {
            cursor_fail(in);
            return;
        }
        *room -= part.size + 1;
        buffer_fill(out, separator, separator && !is_first);
        buffer_append(out, part.data, part.size);
    }
}

static bool read_documents(const struct portable_pdb *pdb, struct line_store *store, struct error *error)
{
    const struct ecma *metadata = &pdb->metadata;
    uint64_t room = (uint64_t)pdb->size * MOST_PATH_BYTES_PER_FILE_BYTE;
    struct buffer path = {0};
    bool ok = true;
    for (uint32_t row = 1; ok && row <= metadata->tables[TABLE_DOCUMENT].count; row++) {
        struct cursor in = cursor_over(ecma_blob(metadata, TABLE_DOCUMENT, row, DOCUMENT_NAME));
        read_path(metadata, &in, &room, &path);
        struct checksum checksum = checksum_of_kind(
            checksum_kind_from_guid(ecma_guid(metadata, TABLE_DOCUMENT, row, DOCUMENT_ALGORITHM)),
            ecma_blob(metadata, TABLE_DOCUMENT, row, DOCUMENT_DIGEST));
        ok = (cursor_ok(&in) || file_refuse(error, pdb->name, "its list of source files is damaged")) &&
             !path.failed && line_store_add_document(store, buffer_bytes(&path), checksum);
    }
    buffer_deinit(&path);
    return ok;
}

bool portable_pdb_init(struct portable_pdb *pdb, struct bytes file, const char *name,
                       struct line_store *store, struct error *error)
{
    *pdb = (struct portable_pdb){.name = name, .size = file.size};
    if (!ecma_init(&pdb->metadata, file) || pdb->metadata.pdb_id.size == 0)
        return file_refuse(error, name, "it is a portable PDB that is cut off or damaged");
    /* It has no age, and images give it as 1. */
    pdb->identity = (struct debug_identity){.is_present = true, .is_portable = true, .age = 1};
    memcpy(pdb->identity.guid, pdb->metadata.pdb_id.data, sizeof pdb->identity.guid);
    return read_documents(pdb, store, error);
}

/* The sign is the lowest bit, and the encoding's length gives the width. */
static int64_t read_signed(struct cursor *in)
{
    size_t left = cursor_left(in);
    uint32_t value = ecma_read_number(in);
    size_t length = left - cursor_left(in);
    unsigned width = length == 1 ? 6 : length == 2 ? 13 : 28;
    return (int64_t)(value >> 1) - ((int64_t)(value & 1) << width);
}

/* Offsets and lines count from those of the previous point. Damage fails the cursor. */
static bool decode_points(struct cursor *in, uint32_t document_row, struct line_store *store)
{
    ecma_read_number(in); /* the signature of the locals */
    if (document_row == 0)
        document_row = ecma_read_number(in);
    uint64_t offset = 0;
    int64_t line = -1;
    for (bool is_first = true; cursor_left(in) > 0; is_first = false) {
        uint32_t step = ecma_read_number(in);
        if (step == 0 && !is_first) {
            document_row = ecma_read_number(in);
            continue;
        }
        offset += step;
        struct line_point point = {(uint32_t)offset, {.document = document_row - 1}};
        uint32_t height = ecma_read_number(in);
        uint32_t width = ecma_read_number(in);
        if (height > 0 || width > 0) {
            line = line < 0 ? ecma_read_number(in) : line + read_signed(in);
            ecma_read_number(in); /* the column */
            if (line < 0 || line >= LINE_LIMIT)
                cursor_fail(in);
            point.lines.first = (uint32_t)line;
            point.lines.last = (uint32_t)line + height;
        }
        if (offset > INT32_MAX || point.lines.document >= store->documents.count)
            cursor_fail(in);
        if (!vector_push(&store->points, point))
            return false;
    }
    return true;
}

bool portable_pdb_read_method(const struct portable_pdb *pdb, uint32_t token, struct line_store *store,
                              struct error *error)
{
    /* Only methods that share their points can have more of them than the file has bytes. */
    if (store->points.count > pdb->size) {
        store->points.count = store->methods.count = 0;
        id_map_deinit(&store->method_by_token);
    }
    size_t first = store->points.count;
    uint32_t row = token_table(token) == TABLE_METHOD_DEF ? token_row(token) : 0;
    struct cursor in = cursor_over(ecma_blob(&pdb->metadata, TABLE_METHOD_LINES, row, LINES_POINTS));
    bool ok = cursor_left(&in) == 0 ||
              decode_points(&in, ecma_cell(&pdb->metadata, TABLE_METHOD_LINES, row, LINES_DOCUMENT), store);
    ok = ok && (cursor_ok(&in) || file_refuse(error, pdb->name, "the lines of a method are damaged"));
    if (!ok)
        store->points.count = first;
    return line_store_add_method(store, token, first) && ok;
}

static struct bytes find_extra(const struct ecma *metadata, uint32_t owner, const uint8_t kind[16])
{
    for (uint32_t row = ecma_search(metadata, TABLE_DEBUG_EXTRA, EXTRA_OWNER, owner);
         row > 0 && ecma_cell(metadata, TABLE_DEBUG_EXTRA, row, EXTRA_OWNER) == owner; row--)
        if (guid_equal(ecma_guid(metadata, TABLE_DEBUG_EXTRA, row, EXTRA_KIND), kind))
            return ecma_blob(metadata, TABLE_DEBUG_EXTRA, row, EXTRA_VALUE);
    return (struct bytes){0};
}

struct bytes portable_pdb_packed_source(const struct portable_pdb *pdb, uint32_t document)
{
    static const uint8_t kind[] = GUID_BYTES(0x0e8a571b, 0x6926, 0x466e, 0xb4ad8ab04611f5fe);
    return find_extra(&pdb->metadata, (document + 1) << OWNER_TAG_BITS | OWNER_DOCUMENT, kind);
}

struct bytes portable_pdb_source_link(const struct portable_pdb *pdb)
{
    static const uint8_t kind[] = GUID_BYTES(0xcc110556, 0xa091, 0x4d38, 0x9fec25ab9a351a6a);
    return find_extra(&pdb->metadata, 1 << OWNER_TAG_BITS | OWNER_MODULE, kind);
}
