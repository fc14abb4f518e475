/* Undoes the "LZ77+Huffman" compression of Microsoft's [MS-XCA]. */
#ifndef JITSTACK_OS_XPRESS_HUFFMAN_H
#define JITSTACK_OS_XPRESS_HUFFMAN_H

#include "base/buffer.h"

enum {
    XPRESS_BLOCK_SIZE = 65536,
    XPRESS_LONGEST_CODE = 15,
};

struct xpress_decoder {
    uint16_t symbols[1 << XPRESS_LONGEST_CODE]; /* by the next bits of the input */
};

/* One block, of at most XPRESS_BLOCK_SIZE. False if the data is damaged; not all damage shows. */
bool xpress_huffman_decode(struct xpress_decoder *decoder, struct bytes packed, uint8_t *out, size_t size);

#endif
