/* A compound file with its resources, and one block of their compression. */
#include "fuzz.h"
#include "os/diagsession.h"
#include "os/xpress_huffman.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t out[XPRESS_BLOCK_SIZE];
    static struct xpress_decoder decoder;
    xpress_huffman_decode(&decoder, (struct bytes){data, size}, out, sizeof out);
    struct fuzz_file file = fuzz_file_create((struct bytes){data, size});
    struct diagsession *session = diagsession_create(file.source);
    require(session);
    while (diagsession_next_resource(session))
        while (diagsession_read(session, out, sizeof out) > 0)
            continue;
    diagsession_destroy(session);
    source_destroy(file.source);
    return 0;
}
