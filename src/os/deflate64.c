#include "os/deflate64.h"

#include "base/cursor.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    LOCAL_HEADER_SIZE = 30,
    MAX_LOCAL_HEADER_SIZE = LOCAL_HEADER_SIZE + 2 * UINT16_MAX,
    METHOD_DEFLATE64 = 9,
    FLAG_ENCRYPTED = 1,
    FLAG_CHECKSUM_FOLLOWS = 8,
    DESCRIPTOR_SIGNATURE = 0x08074b50,

    WINDOW_SIZE = 64 * 1024,
    MAX_CODE_BITS = 15,
    TABLE_BITS = 10,
    END_OF_BLOCK = 256,
    LONG_MATCH = 285,
    LITERAL_CODES = 288,
    DISTANCE_CODES = 32,
    LENGTH_CODES = 19,
};

/* A canonical Huffman code. */
struct code {
    uint16_t table[1 << TABLE_BITS]; /* by the next bits: symbol * 16 + length, or 0 for a longer code */
    uint16_t counts[MAX_CODE_BITS + 1];
    uint16_t symbols[LITERAL_CODES]; /* in the order of their codes */
};

struct deflate64 {
    const struct source *zip;
    uint64_t position;
    size_t in_at;
    size_t in_size;
    uint64_t bits;
    unsigned bit_count;

    bool is_in_coded_block;
    bool is_last_block;
    bool has_ended;
    uint32_t stored_left;
    uint32_t match_left;
    uint32_t match_distance;
    struct code literals;
    struct code distances;

    uint64_t size;
    bool checksum_follows;
    uint32_t expected_checksum;
    uint32_t checksum;
    const char *failure;
    struct error error;
    uint8_t window[WINDOW_SIZE];
    uint8_t in[MAX_LOCAL_HEADER_SIZE];
};

/* libarchive tells neither the method nor the checksum. They are in the header that ends at the offset. */
static const uint8_t *find_local_header(struct deflate64 *entry, uint64_t offset)
{
    size_t size = (size_t)min_u64(offset, sizeof entry->in);
    if (offset > entry->zip->size || !source_read(entry->zip, offset - size, entry->in, size, &entry->error))
        return NULL;
    for (size_t back = LOCAL_HEADER_SIZE; back <= size; back++) {
        const uint8_t *header = entry->in + size - back;
        if (memcmp(header, "PK\3\4", 4) == 0 &&
            back - LOCAL_HEADER_SIZE == (size_t)load_u16(header + 26) + load_u16(header + 28))
            return header;
    }
    return NULL;
}

struct deflate64 *deflate64_create(const struct source *zip, uint64_t offset)
{
    struct deflate64 *entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->zip = zip;
    entry->position = offset;
    const uint8_t *header = find_local_header(entry, offset);
    if (!header || load_u16(header + 8) != METHOD_DEFLATE64 || (load_u16(header + 6) & FLAG_ENCRYPTED)) {
        free(entry);
        return NULL;
    }
    entry->checksum_follows = load_u16(header + 6) & FLAG_CHECKSUM_FOLLOWS;
    entry->expected_checksum = load_u32(header + 14);
    return entry;
}

void deflate64_destroy(struct deflate64 *entry)
{
    free(entry);
}

static bool fail(struct deflate64 *entry)
{
    if (!entry->failure)
        entry->failure = "it is damaged or cut off";
    return false;
}

static void fill_bits(struct deflate64 *entry)
{
    while (entry->bit_count <= 56) {
        if (entry->in_at == entry->in_size) {
            size_t size = (size_t)min_u64(sizeof entry->in, entry->zip->size - entry->position);
            if (!source_read(entry->zip, entry->position, entry->in, size, &entry->error))
                entry->failure = entry->error.message;
            if (size == 0 || entry->failure)
                return;
            entry->position += size;
            entry->in_at = 0;
            entry->in_size = size;
        }
        entry->bits |= (uint64_t)entry->in[entry->in_at++] << entry->bit_count;
        entry->bit_count += 8;
    }
}

/* Up to 32. */
static uint32_t take_bits(struct deflate64 *entry, unsigned count)
{
    if (entry->bit_count < count)
        fill_bits(entry);
    if (entry->bit_count < count) {
        fail(entry);
        return 0;
    }
    uint32_t value = (uint32_t)(entry->bits & (((uint64_t)1 << count) - 1));
    entry->bits >>= count;
    entry->bit_count -= count;
    return value;
}

static unsigned reversed(unsigned value, unsigned bit_count)
{
    unsigned result = 0;
    for (unsigned i = 0; i < bit_count; i++)
        result = result << 1 | (value >> i & 1);
    return result;
}

/* False if there are more codes of some length than it has room for. */
static bool build_code(struct code *code, const uint8_t *lengths, unsigned count)
{
    memset(code, 0, sizeof *code);
    unsigned next = 0;
    unsigned used = 0;
    for (unsigned length = 1; length <= MAX_CODE_BITS; length++, next *= 2) {
        for (unsigned symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            if (next >> length)
                return false;
            for (unsigned at = reversed(next, length); length <= TABLE_BITS && at < COUNT_OF(code->table);
                 at += 1U << length)
                code->table[at] = (uint16_t)(symbol * 16 + length);
            code->symbols[used++] = (uint16_t)symbol;
            code->counts[length]++;
            next++;
        }
    }
    return true;
}

static unsigned take_symbol(struct deflate64 *entry, const struct code *code)
{
    if (entry->bit_count < MAX_CODE_BITS)
        fill_bits(entry);
    unsigned found = code->table[entry->bits % COUNT_OF(code->table)];
    if (found) {
        take_bits(entry, found % 16);
        return found / 16;
    }
    /* `rank` counts from the first code of the length. */
    for (unsigned length = 1, rank = 0, shorter = 0; length <= MAX_CODE_BITS; length++) {
        rank = rank * 2 + take_bits(entry, 1);
        if (rank < code->counts[length])
            return code->symbols[shorter + rank];
        rank -= code->counts[length];
        shorter += code->counts[length];
    }
    fail(entry);
    return 0;
}

static bool use_fixed_codes(struct deflate64 *entry)
{
    uint8_t lengths[LITERAL_CODES];
    memset(lengths, 8, sizeof lengths);
    memset(lengths + 144, 9, 256 - 144);
    memset(lengths + 256, 7, 280 - 256);
    bool ok = build_code(&entry->literals, lengths, LITERAL_CODES);
    memset(lengths, 5, DISTANCE_CODES);
    return ok && build_code(&entry->distances, lengths, DISTANCE_CODES);
}

static bool read_codes(struct deflate64 *entry)
{
    static const uint8_t order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                11, 4,  12, 3, 13, 2, 14, 1, 15};
    unsigned literal_count = 257 + take_bits(entry, 5);
    unsigned distance_count = 1 + take_bits(entry, 5);
    unsigned length_count = 4 + take_bits(entry, 4);
    uint8_t lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
    for (unsigned i = 0; i < length_count; i++)
        lengths[order[i]] = (uint8_t)take_bits(entry, 3);
    struct code length_code;
    if (!build_code(&length_code, lengths, LENGTH_CODES))
        return false;
    for (unsigned at = 0, total = literal_count + distance_count; at < total;) {
        unsigned symbol = take_symbol(entry, &length_code);
        unsigned repeats = symbol < 16    ? 1
                           : symbol == 16 ? 3 + take_bits(entry, 2)
                           : symbol == 17 ? 3 + take_bits(entry, 3)
                                          : 11 + take_bits(entry, 7);
        if (entry->failure || repeats > total - at || (symbol == 16 && at == 0))
            return false;
        memset(lengths + at, symbol < 16 ? (int)symbol : symbol == 16 ? lengths[at - 1] : 0, repeats);
        at += repeats;
    }
    return build_code(&entry->literals, lengths, literal_count) &&
           build_code(&entry->distances, lengths + literal_count, distance_count);
}

static bool begin_block(struct deflate64 *entry)
{
    entry->is_last_block = take_bits(entry, 1);
    unsigned kind = take_bits(entry, 2);
    entry->is_in_coded_block = kind != 0;
    if (kind != 0)
        return kind == 1 ? use_fixed_codes(entry) : kind == 2 && read_codes(entry);
    take_bits(entry, entry->bit_count % 8);
    entry->stored_left = take_bits(entry, 16);
    return entry->stored_left == (take_bits(entry, 16) ^ UINT16_MAX);
}

/* Lengths and distances come in groups of codes; each group has one more extra bit than the one before. */
static uint32_t take_extra(struct deflate64 *entry, unsigned code, unsigned group_size)
{
    if (code < 2 * group_size)
        return code;
    unsigned extra_bits = code / group_size - 1;
    return ((group_size + code % group_size) << extra_bits) + take_bits(entry, extra_bits);
}

static bool begin_match(struct deflate64 *entry, unsigned symbol)
{
    if (symbol > LONG_MATCH)
        return false;
    entry->match_left =
        3 + (symbol == LONG_MATCH ? take_bits(entry, 16) : take_extra(entry, symbol - END_OF_BLOCK - 1, 4));
    entry->match_distance = 1 + take_extra(entry, take_symbol(entry, &entry->distances), 2);
    return entry->match_distance <= entry->size;
}

/* False at the end, or after a failure. */
static bool next_byte(struct deflate64 *entry, uint8_t *byte)
{
    while (!entry->failure) {
        if (entry->match_left > 0) {
            entry->match_left--;
            *byte = entry->window[(entry->size - entry->match_distance) % WINDOW_SIZE];
            return true;
        }
        if (entry->stored_left > 0) {
            entry->stored_left--;
            *byte = (uint8_t)take_bits(entry, 8);
            return !entry->failure;
        }
        if (!entry->is_in_coded_block) {
            if (entry->is_last_block)
                return false;
            if (!begin_block(entry))
                return fail(entry);
            continue;
        }
        unsigned symbol = take_symbol(entry, &entry->literals);
        if (symbol < END_OF_BLOCK) {
            *byte = (uint8_t)symbol;
            return !entry->failure;
        }
        entry->is_in_coded_block = symbol != END_OF_BLOCK;
        if (symbol != END_OF_BLOCK && !begin_match(entry, symbol))
            return fail(entry);
    }
    return false;
}

static void check_checksum(struct deflate64 *entry)
{
    if (entry->checksum_follows) {
        take_bits(entry, entry->bit_count % 8);
        entry->expected_checksum = take_bits(entry, 32);
        if (entry->expected_checksum == DESCRIPTOR_SIGNATURE)
            entry->expected_checksum = take_bits(entry, 32);
    }
    if (entry->checksum != entry->expected_checksum)
        fail(entry);
}

size_t deflate64_read(struct deflate64 *entry, uint8_t *out, size_t wanted)
{
    if (entry->has_ended)
        return 0;
    size_t size = 0;
    for (uint8_t byte; size < wanted && next_byte(entry, &byte);)
        out[size++] = entry->window[entry->size++ % WINDOW_SIZE] = byte;
    entry->checksum = (uint32_t)crc32(entry->checksum, out, (uInt)size);
    entry->has_ended = size < wanted;
    if (entry->has_ended)
        check_checksum(entry);
    return size;
}

uint64_t deflate64_position(const struct deflate64 *entry)
{
    return entry->position;
}

const char *deflate64_failure(const struct deflate64 *entry)
{
    return entry->failure;
}
