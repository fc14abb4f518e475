/* A file that holds several traces, one for each process, which can all be growing. Each trace is a part, and
 * is stored in pieces. docs/internals/recording.md has the layout. */
#ifndef JITSTACK_OS_BUNDLE_H
#define JITSTACK_OS_BUNDLE_H

#include "os/unpack.h"

enum {
    BUNDLE_PIECE_HEADER_SIZE = 32,
    BUNDLE_USUAL_PIECE_SIZE = 64 * 1024, /* damage can cost a whole piece */
    MAX_BUNDLE_PARTS = 1000,
};

/* The header of a piece. With neither a part nor one to replace, it is the file's end mark. */
struct bundle_piece {
    uint32_t part;     /* numbered from 1 */
    uint32_t replaced; /* a part that no longer counts once this piece is whole, or 0 */
    uint64_t offset;   /* in the part */
    uint64_t size;
};

void bundle_encode_start(struct buffer *out);
/* Its bytes must follow. */
void bundle_encode_piece(struct buffer *out, struct bundle_piece piece);

struct bundle_health {
    bool is_closed;
    uint64_t damaged_places;
    uint64_t first_damage_offset;
    size_t parts_left_out; /* beyond MAX_BUNDLE_PARTS */
};

bool bundle_recognizes(struct bytes first_bytes);
/* Adds a view of each part, which has the bundle's name and must not be read once the bundle is gone. Where
 * pieces are lost, a part has zeros. */
bool bundle_read(const struct source *bundle, struct source_list *parts, struct bundle_health *health,
                 struct error *error);

#endif
