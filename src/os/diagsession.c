#include "os/diagsession.h"

#include "base/cursor.h"
#include "os/compound_file.h"
#include "os/xpress_huffman.h"

#include <string.h>
#include <zlib.h>

enum {
    GROUP_HEADER_SIZE = 8,
    CHUNK_HEADER_SIZE = 16,
    MAX_STORED_SIZE = 2 * XPRESS_BLOCK_SIZE,
};

struct diagsession {
    struct compound_file file;
    bool is_plain;
    bool is_damaged;
    uint64_t left_in_group;
    struct bytes unread;
    uint8_t headers[GROUP_HEADER_SIZE + CHUNK_HEADER_SIZE];
    bool has_read_headers; /* the first ones, to tell whether it is plain */
    uint8_t stored[MAX_STORED_SIZE];
    uint8_t unpacked[XPRESS_BLOCK_SIZE];
    struct xpress_decoder decoder;
};

struct chunk_header {
    uint32_t crc;
    uint32_t size;
    uint32_t stored_crc;
    uint32_t stored_size;
};

struct diagsession *diagsession_create(const struct source *source)
{
    struct diagsession *session = calloc(1, sizeof *session);
    if (session && compound_file_init(&session->file, source))
        return session;
    diagsession_destroy(session);
    return NULL;
}

void diagsession_destroy(struct diagsession *session)
{
    if (session)
        compound_file_deinit(&session->file);
    free(session);
}

static bool read_exactly(struct diagsession *session, uint8_t *out, size_t size)
{
    return compound_file_read(&session->file, out, size) == size;
}

static bool decode_chunk_header(const struct diagsession *session, struct chunk_header *chunk)
{
    const uint8_t *at = session->headers + GROUP_HEADER_SIZE;
    *chunk = (struct chunk_header){load_u32(at), load_u32(at + 4), load_u32(at + 8), load_u32(at + 12)};
    return chunk->size > 0 && chunk->size <= XPRESS_BLOCK_SIZE && chunk->size <= load_u32(session->headers) &&
           chunk->stored_size > 0 && chunk->stored_size <= MAX_STORED_SIZE &&
           CHUNK_HEADER_SIZE + chunk->stored_size <= session->left_in_group;
}

static bool read_headers(struct diagsession *session)
{
    if (session->left_in_group > 0)
        return read_exactly(session, session->headers + GROUP_HEADER_SIZE, CHUNK_HEADER_SIZE);
    bool ok = read_exactly(session, session->headers, sizeof session->headers);
    session->left_in_group = load_u32(session->headers + 4);
    return ok;
}

bool diagsession_next_resource(struct diagsession *session)
{
    if (!compound_file_next_stream(&session->file)) {
        session->is_damaged = session->file.is_directory_damaged;
        return false;
    }
    struct chunk_header chunk;
    session->left_in_group = 0;
    session->is_damaged = !read_headers(session);
    session->has_read_headers = true;
    session->is_plain = !session->is_damaged && !decode_chunk_header(session, &chunk);
    session->unread = (struct bytes){session->headers, session->is_plain ? sizeof session->headers : 0};
    return true;
}

static bool unpack_chunk(struct diagsession *session)
{
    struct chunk_header chunk;
    bool has_headers = session->has_read_headers || read_headers(session);
    session->has_read_headers = false;
    if (!has_headers || !decode_chunk_header(session, &chunk) ||
        !read_exactly(session, session->stored, chunk.stored_size))
        return false;
    session->left_in_group -= CHUNK_HEADER_SIZE + chunk.stored_size;
    const uint8_t *content = chunk.stored_size == chunk.size ? session->stored : session->unpacked;
    if ((content == session->unpacked &&
         !xpress_huffman_decode(&session->decoder, (struct bytes){session->stored, chunk.stored_size},
                                session->unpacked, chunk.size)) ||
        crc32(0, content, chunk.size) != chunk.crc)
        return false;
    session->unread = (struct bytes){content, chunk.size};
    return true;
}

static bool refill(struct diagsession *session)
{
    if (session->is_damaged || session->file.stream.left == 0)
        return false;
    if (session->is_plain)
        session->unread = (struct bytes){
            session->stored, compound_file_read(&session->file, session->stored, sizeof session->stored)};
    session->is_damaged = session->is_plain ? session->unread.size == 0 : !unpack_chunk(session);
    return !session->is_damaged;
}

size_t diagsession_read(struct diagsession *session, uint8_t *out, size_t wanted)
{
    size_t done = 0;
    while (done < wanted && (session->unread.size > 0 || refill(session))) {
        size_t size = (size_t)min_u64(wanted - done, session->unread.size);
        memcpy(out + done, session->unread.data, size);
        session->unread = (struct bytes){session->unread.data + size, session->unread.size - size};
        done += size;
    }
    return done;
}

uint64_t diagsession_position(const struct diagsession *session)
{
    return session->file.bytes_read;
}

const char *diagsession_failure(const struct diagsession *session)
{
    return session->is_damaged ? "it is damaged or cut off" : NULL;
}
