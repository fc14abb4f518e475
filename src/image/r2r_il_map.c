#include "image/r2r_il_map.h"

#include "image/file.h"
#include "image/native_format.h"
#include "image/r2r_instance.h"

enum {
    FIRST_PACKED_VERSION = 16, /* .NET 10 */
    PACKED_FLAG_BITS = 2,
    PACKED_CALL = 0x1,
    NIBBLE_CALL = 0x10,
};

/* Reads bits, lowest first. */
struct bits {
    struct cursor in;
    uint64_t held;
    unsigned held_count; /* below 8 between reads, so dropping them moves to the next byte */
};

static uint32_t read_bits(struct bits *bits, unsigned count)
{
    for (; bits->held_count < count; bits->held_count += 8)
        bits->held |= (uint64_t)cursor_u8(&bits->in) << bits->held_count;
    uint64_t value = bits->held & ((UINT64_C(1) << count) - 1);
    bits->held >>= count;
    bits->held_count -= count;
    return (uint32_t)value;
}

/* Three bits a nibble, highest first. The fourth says that more follow. */
static uint32_t read_nibbles(struct bits *bits)
{
    uint32_t value = 0;
    for (uint32_t nibble = 8; nibble & 8; value = value << 3 | (nibble & 7)) {
        if (value >> 29)
            cursor_fail(&bits->in);
        nibble = read_bits(bits, 4);
    }
    return value;
}

/* An element holds its method's information, or the distance back to an identical copy. */
static struct cursor find_bounds(const struct native_array *array, struct cursor in)
{
    const uint8_t *element = in.at;
    uint32_t distance = native_read_unsigned(&in);
    if (distance > 0 && cursor_ok(&in))
        in = cursor_at(array->blocks, (uint64_t)(element - array->blocks.data) - distance);
    struct bits header = {.in = in};
    uint32_t size = read_nibbles(&header);
    read_nibbles(&header); /* the size of the variables' locations */
    struct cursor bounds = cursor_over(cursor_bytes(&header.in, size));
    bounds.failed = header.in.failed;
    return bounds;
}

static bool decode_bounds(struct bits *bits, bool is_packed, struct r2r_il_map *map)
{
    uint32_t count = read_nibbles(bits);
    uint32_t step_bits = is_packed ? read_nibbles(bits) : 0;
    uint32_t il_bits = is_packed ? read_nibbles(bits) : 0;
    if (is_packed)
        *bits = (struct bits){.in = bits->in};
    if (step_bits >= 32 || il_bits >= 32)
        cursor_fail(&bits->in);
    uint64_t native_offset = 0;
    for (; count > 0 && cursor_ok(&bits->in); count--) {
        uint32_t il;
        bool is_call;
        if (is_packed) {
            is_call = read_bits(bits, PACKED_FLAG_BITS) & PACKED_CALL;
            native_offset += read_bits(bits, step_bits + 1);
            il = read_bits(bits, il_bits + 1);
        } else {
            native_offset += read_nibbles(bits);
            il = read_nibbles(bits);
            is_call = read_nibbles(bits) & NIBBLE_CALL;
        }
        if (native_offset > UINT32_MAX || il > INT32_MAX)
            cursor_fail(&bits->in);
        else if (!vector_push(&map->entries, (struct r2r_il_entry){(uint32_t)native_offset,
                                                                   (int32_t)il + R2R_IL_EPILOG, is_call}))
            return false;
    }
    return true;
}

bool r2r_read_il_map(const struct r2r *r2r, uint32_t method, struct r2r_il_map *map, struct error *error)
{
    map->entries.count = 0;
    struct rva_range section = r2r_section(r2r, R2R_DEBUG_INFO);
    if (section.size == 0)
        return true;
    struct native_array array;
    struct cursor element;
    if (native_array_init(&array, pe_bytes_from(r2r->pe, section.rva, section.size))) {
        if (!native_array_get(&array, r2r->methods.items[method].function, &element))
            return true;
        struct bits bits = {.in = find_bounds(&array, element)};
        bool ok = cursor_left(&bits.in) == 0 ||
                  decode_bounds(&bits, r2r->major_version >= FIRST_PACKED_VERSION, map);
        if (ok && cursor_ok(&bits.in))
            return true;
        map->entries.count = 0;
        if (!ok)
            return false;
    }
    return file_refuse(error, r2r->pe->name, "its debug information is damaged");
}

const struct pe *r2r_token_image(struct r2r *r2r, uint32_t method)
{
    const struct r2r_method *found = &r2r->methods.items[method];
    return found->token ? r2r_module_image(r2r, r2r_token_module(r2r, found)) : NULL;
}
