#include "image/native_format.h"

#include "base/machine.h"
#include "image/file.h"

enum {
    BLOCK_SIZE = 16,
    HAS_LOW_CHILD = 1,
    HAS_HIGH_CHILD = 2,
};

/* The low one-bits of the first byte count the bytes that follow. */
static inline uint32_t read_integer(struct cursor *in, unsigned *width)
{
    uint32_t value = cursor_u8(in);
    unsigned more = trailing_zeros(~value | 16);
    *width = more >= 4 ? 32 : 7 * (more + 1);
    if (more >= 4)
        return cursor_u32(in);
    for (unsigned i = 1; i <= more; i++)
        value |= (uint32_t)cursor_u8(in) << 8 * i;
    return value >> (more + 1);
}

uint32_t native_read_unsigned(struct cursor *in)
{
    unsigned width;
    return read_integer(in, &width);
}

static int64_t read_signed(struct cursor *in)
{
    unsigned width;
    int64_t value = read_integer(in, &width);
    return value >> (width - 1) ? value - (INT64_C(1) << width) : value;
}

/* An offset from an index of them, or one that no container reaches. */
static uint64_t offset_at(struct bytes index, uint64_t position, unsigned size)
{
    struct cursor in = cursor_at(index, position * size);
    uint32_t offset = size == 1 ? cursor_u8(&in) : size == 2 ? cursor_u16(&in) : cursor_u32(&in);
    return cursor_ok(&in) && size <= 4 ? offset : UINT32_MAX;
}

bool native_array_init(struct native_array *array, struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    uint32_t header = native_read_unsigned(&in);
    *array = (struct native_array){cursor_rest(&in), header >> 2, 1U << (header & 3)};
    return cursor_ok(&in) && array->count / BLOCK_SIZE <= array->blocks.size / array->offset_size;
}

/* A block is a binary tree over the low four bits of the index. A subtree of one element is just a leaf. */
bool native_array_get(const struct native_array *array, uint32_t index, struct cursor *element)
{
    if (index >= array->count)
        return false;
    *element = cursor_at(array->blocks, offset_at(array->blocks, index / BLOCK_SIZE, array->offset_size));
    for (uint32_t bit = BLOCK_SIZE / 2; bit > 0; bit /= 2) {
        struct cursor start = *element;
        uint32_t node = native_read_unsigned(element);
        if (!cursor_ok(element))
            break;
        if (!(node & (HAS_LOW_CHILD | HAS_HIGH_CHILD)))
            return node >> 2 == index % BLOCK_SIZE;
        if (!(node & (index & bit ? HAS_HIGH_CHILD : HAS_LOW_CHILD)))
            return false;
        if (index & bit) {
            *element = start;
            cursor_skip(element, node >> 2);
        }
    }
    return true;
}

struct array_visit {
    uint32_t count;
    native_element_visitor *accept;
    void *context;
};

/* Visits the subtree that has `size` indexes from `first`, as native_array_get would find its elements. */
static bool visit_subtree(struct cursor in, uint32_t first, uint32_t size, const struct array_visit *visit)
{
    while (size > 1) {
        struct cursor high = in;
        uint32_t node = native_read_unsigned(&in);
        if (!cursor_ok(&in))
            break;
        if (!(node & (HAS_LOW_CHILD | HAS_HIGH_CHILD))) {
            uint32_t place = (node >> 2) - first % BLOCK_SIZE;
            if (place >= size)
                return true;
            first += place;
            break;
        }
        size /= 2;
        if (node & HAS_LOW_CHILD && !visit_subtree(in, first, size, visit))
            return false;
        if (!(node & HAS_HIGH_CHILD))
            return true;
        in = high;
        cursor_skip(&in, node >> 2);
        first += size;
    }
    return first >= visit->count || visit->accept(visit->context, first, &in);
}

bool native_array_visit(const struct native_array *array, native_element_visitor *accept, void *context)
{
    struct array_visit visit = {array->count, accept, context};
    for (uint32_t first = 0; first < array->count; first += BLOCK_SIZE) {
        uint64_t offset = offset_at(array->blocks, first / BLOCK_SIZE, array->offset_size);
        if (!visit_subtree(cursor_at(array->blocks, offset), first, BLOCK_SIZE, &visit))
            return false;
    }
    return true;
}

/* The buckets follow one another, so only the start of the first and the end of the last are needed. */
struct native_table native_table_over(struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    uint8_t header = cursor_u8(&in);
    struct native_table table = {.body = cursor_rest(&in)};
    unsigned offset_size = 1U << (header & 3);
    uint64_t start = offset_at(table.body, 0, offset_size);
    uint64_t end = offset_at(table.body, UINT64_C(1) << min_u64(header >> 2, 32), offset_size);
    in = cursor_at(table.body, start);
    table.entries = cursor_over(cursor_bytes(&in, end - start));
    table.entries.failed = in.failed;
    return table;
}

bool native_table_next(struct native_table *table, struct cursor *value)
{
    if (cursor_left(&table->entries) == 0)
        return false;
    cursor_skip(&table->entries, 1);
    int64_t position = table->entries.at - table->body.data;
    *value = cursor_at(table->body, (uint64_t)(position + read_signed(&table->entries)));
    return cursor_ok(&table->entries);
}
