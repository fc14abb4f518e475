#include "image/embedded.h"

#include "base/text.h"
#include "image/file.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    CHUNK_SIZE = 64 * 1024,
    LARGEST_FILE = 1 << 30,
};

bool embedded_inflate(struct cursor *in, uint32_t size, struct buffer *out)
{
    z_stream stream = {.next_in = in->at, .avail_in = (uInt)cursor_left(in)};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    int status = size <= LARGEST_FILE ? Z_OK : Z_DATA_ERROR;
    while (status == Z_OK && out->size <= size) {
        stream.next_out = buffer_extend(out, CHUNK_SIZE);
        stream.avail_out = stream.next_out ? CHUNK_SIZE : 0;
        status = stream.next_out ? inflate(&stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        out->size -= stream.avail_out;
    }
    inflateEnd(&stream);
    if (status != Z_STREAM_END || out->size != size)
        cursor_fail(in);
    return status != Z_MEM_ERROR;
}

bool embedded_unpack_pdb(const struct pe *pe, struct buffer *out, struct error *error)
{
    struct cursor in = cursor_over(pe_bytes(pe, pe->embedded_pdb));
    if (!bytes_equal(cursor_bytes(&in, 4), "MPDB"))
        cursor_fail(&in);
    uint32_t size = cursor_u32(&in);
    out->size = 0;
    return embedded_inflate(&in, size, out) &&
           (cursor_ok(&in) || file_refuse(error, pe->name, "its embedded PDB is missing or damaged"));
}

bool embedded_unpack_source(struct bytes packed, const char *name, struct buffer *out, struct error *error)
{
    struct cursor in = cursor_over(packed);
    uint32_t size = cursor_u32(&in);
    out->size = 0;
    if (size == 0) /* a short file is left as it is */
        buffer_append(out, in.at, cursor_left(&in));
    else if (!embedded_inflate(&in, size, out))
        return false;
    return !out->failed && (cursor_ok(&in) || file_refuse(error, name, "a source file in it is damaged"));
}
