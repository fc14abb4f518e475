/* The data of a zip's Deflate64 entry. What comes out must not depend on the size of the reads. */
#include "fuzz.h"
#include "os/deflate64.h"

#include <string.h>

enum {
    HEADER_SIZE = 30,
    CAPACITY = 200000, /* several windows */
};

static size_t unpack_in_steps(const struct source *zip, size_t step, uint8_t *out)
{
    struct deflate64 *entry = deflate64_create(zip, HEADER_SIZE);
    require(entry);
    size_t size = 0;
    for (size_t got = 1; got > 0 && size < CAPACITY; size += got)
        got = deflate64_read(entry, out + size, (size_t)min_u64(step, CAPACITY - size));
    deflate64_destroy(entry);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t header[HEADER_SIZE] = {'P', 'K', 3, 4, 21, 0, 0, 0, 9};
    static uint8_t whole[CAPACITY];
    static uint8_t pieces[CAPACITY];
    struct buffer content = {0};
    buffer_append(&content, header, sizeof header);
    buffer_append(&content, data, size);
    struct fuzz_file zip = fuzz_file_create(buffer_bytes(&content));
    size_t unpacked = unpack_in_steps(zip.source, CAPACITY, whole);
    require(unpack_in_steps(zip.source, 77, pieces) == unpacked && memcmp(whole, pieces, unpacked) == 0);
    source_destroy(zip.source);
    buffer_deinit(&content);
    return 0;
}
