#include "os/bundle.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "base/id_map.h"

#include <string.h>
#include <zlib.h>

enum {
    VERSION = 1,
    START_SIZE = 16,
    MARK_SIZE = 4,
    CHECKED_SIZE = BUNDLE_PIECE_HEADER_SIZE - 4,
    SEARCH_WINDOW = 4096,
    TRACE_HEADER_SIZE = 256, /* at most, as runtimes write it */
};

static const char MAGIC[] = "JitstackBundle"; /* then its NUL and the version */
static const char PIECE_MARK[] = "\xa7Pc\n";

void bundle_encode_start(struct buffer *out)
{
    buffer_append(out, MAGIC, sizeof MAGIC);
    buffer_integer(out, VERSION, 1);
}

void bundle_encode_piece(struct buffer *out, struct bundle_piece piece)
{
    buffer_append(out, PIECE_MARK, MARK_SIZE);
    buffer_integer(out, piece.part, 4);
    buffer_integer(out, piece.replaced, 4);
    buffer_integer(out, piece.offset, 8);
    buffer_integer(out, piece.size, 8);
    if (!out->failed)
        buffer_integer(out, crc32(0, out->data + out->size - CHECKED_SIZE, CHECKED_SIZE), 4);
}

bool bundle_recognizes(struct bytes first_bytes)
{
    return first_bytes.size >= START_SIZE && memcmp(first_bytes.data, MAGIC, sizeof MAGIC) == 0;
}

static bool decode_piece(const uint8_t *header, struct bundle_piece *piece)
{
    if (memcmp(header, PIECE_MARK, MARK_SIZE) != 0 ||
        load_u32(header + CHECKED_SIZE) != crc32(0, header, CHECKED_SIZE))
        return false;
    *piece = (struct bundle_piece){load_u32(header + 4), load_u32(header + 8), load_u64(header + 12),
                                   load_u64(header + 20)};
    return true;
}

struct bundle_reader {
    const struct source *bundle;
    struct bundle_health *health;
    struct source_list parts; /* NULL for one that was replaced */
    struct id_map index_by_part;
    size_t live_count;
    struct source *last; /* the part of the latest piece, or NULL */
    uint64_t zeros_left; /* a file cannot have lost more than its size */
};

/* Moves `*at` to the next sound header, or to the end of the file. */
static bool find_piece(const struct source *bundle, uint64_t *at, struct error *error)
{
    uint8_t window[SEARCH_WINDOW];
    struct bundle_piece piece;
    while (bundle->size - *at >= BUNDLE_PIECE_HEADER_SIZE) {
        size_t size = (size_t)min_u64(sizeof window, bundle->size - *at);
        if (!source_read(bundle, *at, window, size, error))
            return false;
        for (size_t i = 0; i + BUNDLE_PIECE_HEADER_SIZE <= size; i++, ++*at)
            if (decode_piece(window + i, &piece))
                return true;
    }
    *at = bundle->size;
    return true;
}

static void note_damage(struct bundle_health *health, uint64_t offset)
{
    if (health->damaged_places++ == 0)
        health->first_damage_offset = offset;
}

/* If bytes were taken out of the latest piece, what seemed to be its data can hold the next header, and
 * before that the events of another process. So only a part's first bytes are kept, which it cannot be read
 * without. */
static bool skip_damage(struct bundle_reader *reader, uint64_t *at, struct error *error)
{
    struct source_extent *latest = reader->last ? vector_last(&reader->last->extents) : NULL;
    uint64_t damage = *at;
    *at = latest ? latest->offset_in_whole : *at + 1;
    if (!find_piece(reader->bundle, at, error))
        return false;
    if (latest && *at < reader->bundle->size) {
        uint64_t kept = min_u64(latest->size, latest->offset == 0 ? TRACE_HEADER_SIZE : 0);
        latest->size = min_u64(kept, *at - latest->offset_in_whole);
        reader->last->size = latest->offset + latest->size;
        damage = latest->offset_in_whole + latest->size;
    }
    reader->last = NULL;
    note_damage(reader->health, damage);
    return true;
}

static void drop_part(struct bundle_reader *reader, uint32_t part)
{
    uint32_t index = id_map_get(&reader->index_by_part, part);
    if (index == NO_ID || !reader->parts.sources.items[index])
        return;
    source_destroy(reader->parts.sources.items[index]);
    reader->parts.sources.items[index] = NULL;
    reader->live_count--;
}

static bool add_part(struct bundle_reader *reader, uint32_t part)
{
    bool has_room = reader->live_count < MAX_BUNDLE_PARTS;
    struct source *view = has_room ? source_create_view(reader->bundle) : NULL;
    if ((has_room && !view) || !vector_push(&reader->parts.sources, view)) {
        source_destroy(view);
        return false;
    }
    reader->live_count += has_room;
    reader->health->parts_left_out += !has_room;
    return id_map_put(&reader->index_by_part, part, (uint32_t)reader->parts.sources.count - 1);
}

/* `size` is how much of the piece the file has. */
static bool take_piece(struct bundle_reader *reader, struct bundle_piece piece, uint64_t at, uint64_t size)
{
    reader->last = NULL;
    if (piece.replaced != 0 && size < piece.size)
        return true;
    drop_part(reader, piece.replaced);
    if (piece.part == 0 || size == 0)
        return true;
    if (id_map_get(&reader->index_by_part, piece.part) == NO_ID && !add_part(reader, piece.part))
        return false;
    struct source *part = reader->parts.sources.items[id_map_get(&reader->index_by_part, piece.part)];
    if (!part)
        return true;
    if (piece.offset < part->size || piece.offset - part->size > reader->zeros_left) {
        note_damage(reader->health, at - BUNDLE_PIECE_HEADER_SIZE);
        return true;
    }
    reader->zeros_left -= piece.offset - part->size;
    reader->last = part;
    part->size = piece.offset + size;
    return vector_push(&part->extents, (struct source_extent){piece.offset, at, size});
}

static bool read_pieces(struct bundle_reader *reader, struct error *error)
{
    const struct source *bundle = reader->bundle;
    uint8_t header[BUNDLE_PIECE_HEADER_SIZE];
    for (uint64_t at = START_SIZE; bundle->size - at >= sizeof header;) {
        struct bundle_piece piece;
        if (!source_read(bundle, at, header, sizeof header, error))
            return false;
        if (!decode_piece(header, &piece)) {
            if (!skip_damage(reader, &at, error))
                return false;
            continue;
        }
        at += sizeof header;
        if (piece.part == 0 && piece.replaced == 0) {
            reader->health->is_closed = true;
            if (at < bundle->size)
                note_damage(reader->health, at);
            break;
        }
        uint64_t size = min_u64(piece.size, bundle->size - at);
        if (!take_piece(reader, piece, at, size))
            return false;
        /* A piece also seems to be cut off if bytes were taken out near the end of the file. */
        uint64_t next = size < piece.size && reader->last ? at : bundle->size;
        at += size;
        if (!find_piece(bundle, &next, error) || (next < bundle->size && !skip_damage(reader, &at, error)))
            return false;
    }
    return true;
}

bool bundle_read(const struct source *bundle, struct source_list *parts, struct bundle_health *health,
                 struct error *error)
{
    *health = (struct bundle_health){0};
    uint8_t start[START_SIZE];
    if (!source_read(bundle, 0, start, sizeof start, error))
        return false;
    if (start[START_SIZE - 1] != VERSION)
        return error_set(error, ERROR_UNSUPPORTED,
                         "%s is a bundle of traces in format %u; this version of jitstack reads format %u",
                         printable(bundle->name).text, start[START_SIZE - 1], VERSION);
    struct bundle_reader reader = {.bundle = bundle, .health = health, .zeros_left = bundle->size};
    bool ok = read_pieces(&reader, error);
    for (size_t i = 0; ok && i < reader.parts.sources.count; i++) {
        struct source **part = &reader.parts.sources.items[i];
        ok = !*part || vector_push(&parts->sources, *part);
        *part = ok ? NULL : *part;
    }
    source_list_deinit(&reader.parts);
    id_map_deinit(&reader.index_by_part);
    return ok;
}
