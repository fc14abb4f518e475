#include "schema/guid.h"

#include "base/text.h"

/* Where in the text each byte's two digits are. */
static const uint8_t places[16] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
static const char digits[] = "0123456789abcdef";

struct guid_text guid_text(const uint8_t *bytes)
{
    struct guid_text result = {"00000000-0000-0000-0000-000000000000"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        result.text[places[i]] = digits[bytes[i] >> 4];
        result.text[places[i] + 1] = digits[bytes[i] & 15];
    }
    return result;
}

bool guid_parse(struct bytes text, struct guid *guid)
{
    if (text.size == 38 && text.data[0] == '{' && text.data[37] == '}')
        text = (struct bytes){text.data + 1, 36};
    if (text.size != 36)
        return false;
    for (size_t dash = 8; dash <= 23; dash += 5)
        if (text.data[dash] != '-')
            return false;
    struct guid parsed;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        int high = hex_digit_value(text.data[places[i]]);
        int low = hex_digit_value(text.data[places[i] + 1]);
        if (high < 0 || low < 0)
            return false;
        parsed.bytes[i] = (uint8_t)(high << 4 | low);
    }
    *guid = parsed;
    return true;
}

/* SHA-1, as in FIPS 180-4. It makes a name into a number here, and protects nothing. */
struct sha1 {
    uint32_t state[5];
    uint32_t block[16];
    uint64_t size;
};

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static void sha1_mix(struct sha1 *hash)
{
    uint32_t *w = hash->block;
    uint32_t v[5];
    memcpy(v, hash->state, sizeof v);
    for (unsigned t = 0; t < 80; t++) {
        if (t >= 16)
            w[t % 16] = rotate(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16], 1);
        uint32_t mixed = t < 20   ? ((v[1] & v[2]) | (~v[1] & v[3])) + 0x5a827999
                         : t < 40 ? (v[1] ^ v[2] ^ v[3]) + 0x6ed9eba1
                         : t < 60 ? ((v[1] & v[2]) | (v[1] & v[3]) | (v[2] & v[3])) + 0x8f1bbcdc
                                  : (v[1] ^ v[2] ^ v[3]) + 0xca62c1d6;
        uint32_t next[5] = {rotate(v[0], 5) + mixed + v[4] + w[t % 16], v[0], rotate(v[1], 30), v[2], v[3]};
        memcpy(v, next, sizeof v);
    }
    for (size_t i = 0; i < COUNT_OF(v); i++)
        hash->state[i] += v[i];
}

static void sha1_add(struct sha1 *hash, uint8_t byte)
{
    uint32_t *word = &hash->block[hash->size / 4 % 16];
    *word = *word << 8 | byte;
    if (++hash->size % 64 == 0)
        sha1_mix(hash);
}

static void sha1_finish(struct sha1 *hash)
{
    uint64_t bits = hash->size * 8;
    sha1_add(hash, 0x80);
    while (hash->size % 64 != 56)
        sha1_add(hash, 0);
    for (int shift = 56; shift >= 0; shift -= 8)
        sha1_add(hash, (uint8_t)(bits >> shift));
}

struct guid guid_from_provider_name(struct bytes name)
{
    static const uint8_t prefix[] = {0x48, 0x2c, 0x2d, 0xb2, 0xc3, 0x90, 0x47, 0xc8,
                                     0x87, 0xf8, 0x1a, 0x15, 0xbf, 0xc1, 0x30, 0xfb};
    struct sha1 hash = {.state = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}};
    for (size_t i = 0; i < sizeof prefix; i++)
        sha1_add(&hash, prefix[i]);
    for (size_t i = 0; i < name.size; i++) { /* in capitals, as big-endian UTF-16 */
        uint8_t letter = name.data[i];
        sha1_add(&hash, 0);
        sha1_add(&hash, letter >= 'a' && letter <= 'z' ? (uint8_t)(letter - 'a' + 'A') : letter);
    }
    sha1_finish(&hash);
    struct guid guid;
    for (size_t i = 0; i < sizeof guid.bytes; i++)
        guid.bytes[i] = (uint8_t)(hash.state[i / 4] >> (24 - 8 * (i % 4)));
    guid.bytes[7] = (uint8_t)((guid.bytes[7] & 0x0f) | 0x50); /* the version of name-based GUIDs */
    return guid;
}
