#include "etl/lz77.h"

#include "base/cursor.h"
#include "base/machine.h"

enum {
    WIDE = 32,
    USUAL_LITERALS = 16,
    MOST_LITERALS = 32,
    /* For the 32 items of one word of flags, unless a match is longer than 24 bytes. */
    INPUT_ROOM = 4 + 32 * 10 + MOST_LITERALS,
    OUTPUT_ROOM = 32 * 24 + WIDE,
    USUAL_GROUP_OUTPUT = 256,
    HAS_NIBBLE = 16,
};

static const uint64_t NO_FLAGS_LEFT = (uint64_t)1 << 63;

static inline uint64_t flags_from(uint32_t word)
{
    return (uint64_t)word << 32 | NO_FLAGS_LEFT >> 32;
}

static inline uint64_t read_long_length(struct cursor *in)
{
    unsigned byte = cursor_u8(in);
    if (byte < 255)
        return byte + 25;
    uint64_t whole = cursor_u16(in);
    if (whole == 0)
        whole = cursor_u32(in);
    if (whole < 22)
        cursor_fail(in);
    return whole + 3;
}

/* A length is spread over up to five fields, each used when the one before it is at its maximum. Two matches
 * share the byte that holds their second fields. */
static uint64_t read_length(struct cursor *in, unsigned first_field, unsigned *spare_nibble)
{
    if (first_field < 7)
        return first_field + 3;
    unsigned nibbles = *spare_nibble < HAS_NIBBLE ? cursor_u8(in) | HAS_NIBBLE << 4 : *spare_nibble;
    unsigned nibble = nibbles & 15;
    *spare_nibble = nibbles >> 4;
    return nibble < 15 ? nibble + 10 : read_long_length(in);
}

struct decoder {
    struct cursor in;
    size_t size;
    uint64_t flags;        /* at the top, with a set bit after the last of them */
    unsigned spare_nibble; /* only if it has HAS_NIBBLE */
};

/* Reads all before it writes, so the source may end within WIDE bytes of `to`. */
static inline void copy_wide(uint8_t *to, const uint8_t *from)
{
    uint8_t first[WIDE / 2];
    uint8_t second[WIDE / 2];
    memcpy(first, from, sizeof first);
    memcpy(second, from + sizeof first, sizeof second);
    memcpy(to, first, sizeof first);
    memcpy(to + sizeof first, second, sizeof second);
}

/* May write WIDE bytes more. */
static inline void copy_match(uint8_t *to, size_t distance, size_t length)
{
    const uint8_t *from = to - distance;
    if (distance < length) {
        for (size_t i = 0; i < length; i++)
            to[i] = from[i];
        return;
    }
    copy_wide(to, from);
    for (size_t i = WIDE; i < length; i += WIDE)
        copy_wide(to + i, from + i);
}

/* Decodes the items of one word of flags, far from both ends. It checks neither, and has few branches: their
 * mispredictions are most of the time. Stops before a match that is wrong or comes near the end. */
static inline void expand_group(struct decoder *decoder, uint8_t *out, size_t capacity)
{
    static const uint8_t second_field_masks[8] = {[7] = 15};
    const uint8_t *at = decoder->in.at + 4;
    uint8_t *to = out + decoder->size;
    uint64_t flags = flags_from(load_u32(decoder->in.at));
    unsigned spare = decoder->spare_nibble;
    prefetch_stream(to, USUAL_GROUP_OUTPUT);
    for (;; flags <<= 1) {
        size_t literals = leading_zeros(flags);
        flags <<= literals;
        memcpy(to, at, USUAL_LITERALS);
        if (literals > USUAL_LITERALS)
            copy_wide(to, at);
        to += literals;
        at += literals;
        if (flags << 1 == 0)
            break;
        unsigned match = load_u16(at);
        size_t distance = (match >> 3) + 1;
        size_t first_field = match & 7;
        size_t takes_byte = (first_field + (spare < HAS_NIBBLE)) >> 3;
        unsigned fresh = at[2] | HAS_NIBBLE << 4;
        unsigned nibbles = takes_byte ? fresh : spare;
        size_t length = first_field + 3 + (nibbles & second_field_masks[first_field]);
        const uint8_t *next = at + 2 + takes_byte;
        if (length == 25) {
            struct cursor rest = {next, next + 7, false};
            length = (size_t)min_u64(read_long_length(&rest), capacity);
            next = rest.at;
            if (!cursor_ok(&rest) || length + OUTPUT_ROOM > (size_t)(out + capacity - to))
                break;
        }
        if (distance > (size_t)(to - out))
            break;
        copy_match(to, distance, length);
        to += length;
        at = next;
        spare = first_field == 7 ? nibbles >> 4 : nibbles;
    }
    *decoder = (struct decoder){{at, decoder->in.end, false}, (size_t)(to - out), flags, spare};
}

size_t lz77_expand(struct bytes packed, uint8_t *out, size_t capacity)
{
    struct decoder start = {.in = cursor_over(packed), .flags = NO_FLAGS_LEFT};
    while (start.flags == NO_FLAGS_LEFT && cursor_left(&start.in) >= INPUT_ROOM &&
           capacity - start.size >= OUTPUT_ROOM)
        expand_group(&start, out, capacity);
    struct cursor in = start.in;
    size_t size = start.size;
    for (uint64_t flags = start.flags; size < capacity;) {
        if (flags == NO_FLAGS_LEFT)
            flags = flags_from(cursor_u32(&in));
        size_t literals = leading_zeros(flags);
        flags <<= literals;
        literals = (size_t)min_u64(literals, min_u64(cursor_left(&in), capacity - size));
        if (literals > 0)
            memcpy(out + size, in.at, literals);
        size += literals;
        cursor_skip(&in, literals);
        if (cursor_left(&in) == 0)
            break;
        if (flags == NO_FLAGS_LEFT)
            continue;
        flags <<= 1;
        unsigned match = cursor_u16(&in);
        size_t distance = (match >> 3) + 1;
        uint64_t length = read_length(&in, match & 7, &start.spare_nibble);
        if (!cursor_ok(&in) || distance > size || length > capacity - size)
            break;
        for (; length > 0; length--, size++)
            out[size] = out[size - distance];
    }
    return size;
}

enum {
    WINDOW_SIZE = 8192,
    MIN_MATCH = 4,
    MAX_MATCH = 65535,
    HASH_BITS = 13,
};

struct encoder {
    uint8_t *at;
    uint8_t *flags_at;
    uint8_t *spare_nibble_at;
    uint32_t flags;
    unsigned flag_count;
};

/* Call it after the item's bytes: the next 32 flags come before the next item. */
static void add_flag(struct encoder *encoder, bool is_match)
{
    encoder->flags = encoder->flags << 1 | is_match;
    if (++encoder->flag_count < 32)
        return;
    store_integer(encoder->flags_at, encoder->flags, 4);
    encoder->flags_at = encoder->at;
    encoder->at += 4;
    encoder->flag_count = 0;
}

static void put(struct encoder *encoder, size_t value, size_t size)
{
    store_integer(encoder->at, value, size);
    encoder->at += size;
}

static void put_match(struct encoder *encoder, size_t distance, size_t length)
{
    put(encoder, (distance - 1) << 3 | min_u64(length - 3, 7), 2);
    if (length < 10)
        return;
    size_t nibble = (size_t)min_u64(length - 10, 15);
    if (encoder->spare_nibble_at) {
        *encoder->spare_nibble_at |= (uint8_t)(nibble << 4);
        encoder->spare_nibble_at = NULL;
    } else {
        encoder->spare_nibble_at = encoder->at;
        put(encoder, nibble, 1);
    }
    if (length >= 25)
        put(encoder, (size_t)min_u64(length - 25, 255), 1);
    if (length >= 25 + 255)
        put(encoder, length - 3, 2);
}

/* Makes `at` the latest place of its first bytes, and returns the one before. */
static size_t remember(uint32_t *latest, struct bytes content, size_t at)
{
    uint32_t *slot = &latest[load_u32(content.data + at) * 0x9e3779b1U >> (32 - HASH_BITS)];
    size_t earlier = *slot;
    *slot = (uint32_t)at;
    return earlier;
}

void lz77_compress(struct bytes content, struct buffer *out)
{
    uint8_t *start = buffer_extend(out, content.size + content.size / 8 + 8);
    if (!start)
        return;
    struct encoder encoder = {.at = start + 4, .flags_at = start};
    uint32_t latest[1 << HASH_BITS] = {0};
    for (size_t at = 0; at < content.size;) {
        size_t limit = (size_t)min_u64(content.size - at, MAX_MATCH);
        size_t distance = limit >= MIN_MATCH ? at - remember(latest, content, at) : 0;
        size_t length = 0;
        while (distance > 0 && distance <= WINDOW_SIZE && length < limit &&
               content.data[at + length] == content.data[at + length - distance])
            length++;
        if (length >= MIN_MATCH) {
            put_match(&encoder, distance, length);
        } else {
            length = 1;
            put(&encoder, content.data[at], 1);
        }
        add_flag(&encoder, length > 1);
        for (size_t end = at + length; ++at < end;)
            if (at + MIN_MATCH <= content.size)
                remember(latest, content, at);
    }
    /* A match with no bytes left ends the stream. */
    store_integer(encoder.flags_at, (((uint64_t)encoder.flags + 1) << (32 - encoder.flag_count)) - 1, 4);
    out->size = (size_t)(encoder.at - out->data);
}
