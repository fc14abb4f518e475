#include "os/xpress_huffman.h"

#include "base/cursor.h"

enum {
    SYMBOL_COUNT = 512,
    FIRST_MATCH = 256,
    SHORTEST_MATCH = 3,
};

/* Bits come in words of 16, and one word is read ahead. The bytes of a long match lie between the words. */
struct bit_reader {
    struct cursor in;
    uint32_t bits;
    int spare; /* of them, beyond the first 16 */
};

static uint32_t take_bits(struct bit_reader *reader, int count)
{
    uint32_t taken = count > 0 ? reader->bits >> (32 - count) : 0;
    reader->bits <<= count;
    reader->spare -= count;
    if (reader->spare < 0) {
        reader->bits |= (uint32_t)cursor_u16(&reader->in) << -reader->spare;
        reader->spare += 16;
    }
    return taken;
}

static int code_length(const uint8_t *lengths, unsigned symbol)
{
    return lengths[symbol / 2] >> (symbol % 2 * 4) & 15;
}

static bool fill_table(struct xpress_decoder *decoder, const uint8_t *lengths)
{
    size_t filled = 0;
    for (int length = 1; length <= XPRESS_LONGEST_CODE; length++)
        for (unsigned symbol = 0; symbol < SYMBOL_COUNT; symbol++) {
            size_t count = code_length(lengths, symbol) == length ? 1U << (XPRESS_LONGEST_CODE - length) : 0;
            if (count > COUNT_OF(decoder->symbols) - filled)
                return false;
            while (count-- > 0)
                decoder->symbols[filled++] = (uint16_t)symbol;
        }
    return filled == COUNT_OF(decoder->symbols);
}

static size_t match_length(struct cursor *in, unsigned symbol)
{
    size_t length = symbol & 15;
    if (length == 15)
        length += cursor_u8(in);
    if (length == 15 + 255)
        length = cursor_u16(in);
    return length + SHORTEST_MATCH;
}

bool xpress_huffman_decode(struct xpress_decoder *decoder, struct bytes packed, uint8_t *out, size_t size)
{
    struct bit_reader reader = {.in = cursor_over(packed), .spare = 16};
    const uint8_t *lengths = cursor_bytes(&reader.in, SYMBOL_COUNT / 2).data;
    reader.bits = (uint32_t)cursor_u16(&reader.in) << 16;
    reader.bits |= cursor_u16(&reader.in);
    if (!cursor_ok(&reader.in) || !fill_table(decoder, lengths))
        return false;
    for (size_t at = 0; at < size;) {
        unsigned symbol = decoder->symbols[reader.bits >> (32 - XPRESS_LONGEST_CODE)];
        take_bits(&reader, code_length(lengths, symbol));
        if (symbol < FIRST_MATCH) {
            out[at++] = (uint8_t)symbol;
            continue;
        }
        size_t length = match_length(&reader.in, symbol);
        int distance_bits = (int)(symbol - FIRST_MATCH) >> 4;
        size_t distance = ((size_t)1 << distance_bits) + take_bits(&reader, distance_bits);
        if (distance > at || length > size - at)
            return false;
        for (; length > 0; length--, at++)
            out[at] = out[at - distance];
    }
    return true;
}
