#include "image/pieces.h"

#include "image/file.h"

#include <stdlib.h>

enum {
    LARGEST_READ_AT_ONCE = 2 << 20,
    PIECE_ALIGNMENT = 32 << 10,
    MOST_PIECES = 48, /* then the whole file is read, since pieces can overlap */
};

struct piece {
    uint64_t offset;
    struct buffer content;
};

struct pieces {
    struct source *source; /* NULL once the last piece is the whole, or after a failure */
    uint64_t modified;
    uint64_t size;
    uint64_t size_read;
    struct piece read[MOST_PIECES];
    size_t count;
    bool has_failed;
    struct error failure;
};

void pieces_destroy(struct pieces *pieces)
{
    if (!pieces)
        return;
    for (size_t i = 0; i < pieces->count; i++)
        buffer_deinit(&pieces->read[i].content);
    source_destroy(pieces->source);
    free(pieces);
}

static bool read_piece(struct pieces *pieces, const struct source *source, uint64_t offset, uint64_t end,
                       struct error *error)
{
    struct piece piece = {.offset = offset};
    if (!file_read(source, offset, end - offset, &piece.content, error)) {
        buffer_deinit(&piece.content);
        return false;
    }
    pieces->read[pieces->count++] = piece;
    pieces->size_read += end - offset;
    return true;
}

struct pieces *pieces_create(const struct source *source, uint64_t size, struct error *error)
{
    struct pieces *pieces = calloc(1, sizeof *pieces);
    if (!pieces)
        return NULL;
    pieces->size = size;
    pieces->modified = source->modified;
    int descriptor = size > LARGEST_READ_AT_ONCE ? file_duplicate(source->descriptor) : NO_FILE;
    if (descriptor == NO_FILE && read_piece(pieces, source, 0, size, error))
        return pieces;
    if (descriptor != NO_FILE && (pieces->source = source_create(descriptor, source->name))) {
        pieces->source->start = source->start;
        pieces->source->size = source->size;
        return pieces;
    }
    pieces_destroy(pieces);
    return NULL;
}

/* Bytes of two builds could add up to a wrong name. A temporary copy has no time, and cannot change. */
static bool is_unchanged(struct pieces *pieces)
{
    struct file_status status;
    return pieces->modified == 0 ||
           (file_get_status(pieces->source->descriptor, &status) && status.modified == pieces->modified) ||
           file_refuse(&pieces->failure, pieces->source->name, "it was changed while it was read");
}

static bool read_more(struct pieces *pieces, uint64_t offset, uint64_t end)
{
    offset -= offset % PIECE_ALIGNMENT;
    end = min_u64(align_up(end, PIECE_ALIGNMENT), pieces->size);
    bool takes_all = pieces->count + 1 == MOST_PIECES || pieces->size_read + end - offset > pieces->size;
    pieces->has_failed = !read_piece(pieces, pieces->source, takes_all ? 0 : offset,
                                     takes_all ? pieces->size : end, &pieces->failure);
    if (!pieces->has_failed && !is_unchanged(pieces)) {
        buffer_deinit(&pieces->read[--pieces->count].content);
        pieces->has_failed = true;
    }
    if (takes_all || pieces->has_failed) {
        source_destroy(pieces->source);
        pieces->source = NULL;
    }
    return !pieces->has_failed;
}

static struct bytes part_of(const struct piece *piece, uint64_t offset, uint64_t size)
{
    struct cursor in = cursor_at(buffer_bytes(&piece->content), offset - piece->offset);
    return cursor_bytes(&in, size);
}

struct bytes pieces_get(struct pieces *pieces, uint64_t offset, uint64_t size)
{
    if (size == 0 || offset > pieces->size || size > pieces->size - offset)
        return (struct bytes){0};
    for (size_t i = pieces->count; i-- > 0;) {
        struct bytes found = part_of(&pieces->read[i], offset, size);
        if (found.size > 0)
            return found;
    }
    if (!pieces->source || !read_more(pieces, offset, offset + size))
        return (struct bytes){0};
    return part_of(&pieces->read[pieces->count - 1], offset, size);
}

bool pieces_check(const struct pieces *pieces, struct error *error)
{
    if (pieces->has_failed)
        *error = pieces->failure;
    return !pieces->has_failed;
}
