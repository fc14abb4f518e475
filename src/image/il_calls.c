#include "image/il_calls.h"

#include "base/hash.h"
#include "base/id_map.h"

enum {
    LONGEST_METHOD_NAME = 1024,
    SIGNATURE_GENERIC = 0x10,
    HEADER_TINY = 2,
    HEADER_FAT = 3,
    FAT_HEADER_SIZE = 12,
};

/* ECMA-335, III.1.2. Those of two bytes have their first as the high one. */
enum {
    OP_JMP = 0x27,
    OP_CALL = 0x28,
    OP_CALLI = 0x29,
    OP_SWITCH = 0x45,
    OP_CALLVIRT = 0x6f,
    OP_NEWOBJ = 0x73,
    OP_TWO_BYTES = 0xfe,
};

/* The opcodes that are not listed have no operand. */
static const struct {
    uint16_t first;
    uint16_t last;
    uint8_t size;
} operands[] = {
    {0x0e, 0x13, 1},     {0x1f, 0x1f, 1},     {0x20, 0x20, 4},     {0x21, 0x21, 8},     {0x22, 0x22, 4},
    {0x23, 0x23, 8},     {0x27, 0x29, 4},     {0x2b, 0x37, 1},     {0x38, 0x45, 4},     {0x6f, 0x75, 4},
    {0x79, 0x79, 4},     {0x7b, 0x81, 4},     {0x8c, 0x8d, 4},     {0x8f, 0x8f, 4},     {0xa3, 0xa5, 4},
    {0xc2, 0xc2, 4},     {0xc6, 0xc6, 4},     {0xd0, 0xd0, 4},     {0xdd, 0xdd, 4},     {0xde, 0xde, 1},
    {0xfe06, 0xfe07, 4}, {0xfe09, 0xfe0e, 2}, {0xfe12, 0xfe12, 1}, {0xfe15, 0xfe16, 4}, {0xfe19, 0xfe19, 1},
    {0xfe1c, 0xfe1c, 4},
};

static unsigned operand_size(unsigned opcode)
{
    size_t before;
    COUNT_LEADING(before, COUNT_OF(operands), i, operands[i].first <= opcode);
    return before > 0 && opcode <= operands[before - 1].last ? operands[before - 1].size : 0;
}

uint32_t il_callee(struct bytes name, uint32_t parameter_count)
{
    size_t start = name.size;
    while (start > 0 && name.data[start - 1] != '.')
        start--;
    const uint8_t *bare = start ? name.data + start : name.data;
    return (uint32_t)XXH3_64bits_withSeed(bare, name.size - start, parameter_count) | 1;
}

static const char *name_of(const struct ecma *ecma, uint32_t token)
{
    bool is_reference = token_table(token) == TABLE_MEMBER_REF;
    return ecma_string(ecma, is_reference ? TABLE_MEMBER_REF : TABLE_METHOD_DEF, token_row(token),
                       is_reference ? MEMBER_REF_NAME : METHOD_DEF_NAME);
}

uint32_t il_callee_of_token(const struct ecma *ecma, uint32_t token)
{
    if (token_table(token) == TABLE_METHOD_SPEC) {
        uint32_t coded = ecma_cell(ecma, TABLE_METHOD_SPEC, token_row(token), METHOD_SPEC_METHOD);
        token = make_token(coded & 1 ? TABLE_MEMBER_REF : TABLE_METHOD_DEF, coded >> 1);
    }
    bool is_reference = token_table(token) == TABLE_MEMBER_REF;
    struct cursor in =
        cursor_over(ecma_blob(ecma, is_reference ? TABLE_MEMBER_REF : TABLE_METHOD_DEF, token_row(token),
                              is_reference ? MEMBER_REF_SIGNATURE : METHOD_DEF_SIGNATURE));
    if (cursor_u8(&in) & SIGNATURE_GENERIC)
        ecma_read_number(&in);
    const char *name = name_of(ecma, token);
    return il_callee((struct bytes){(const uint8_t *)name, strnlen(name, LONGEST_METHOD_NAME)},
                     ecma_read_number(&in));
}

/* II.25.4. No bytes if it has none. */
static struct bytes code_of(const struct pe *pe, const struct ecma *ecma, uint32_t token)
{
    uint32_t rva = ecma_cell(ecma, TABLE_METHOD_DEF, token_row(token), METHOD_DEF_RVA);
    struct cursor in = cursor_over(rva ? pe_bytes_from(pe, rva, FAT_HEADER_SIZE) : (struct bytes){0});
    unsigned first = cursor_u8(&in);
    struct rva_range code = {rva + 1, first >> 2};
    if ((first & 3) == HEADER_FAT) {
        code.rva = rva + 4U * (cursor_u8(&in) >> 4);
        cursor_skip(&in, 2); /* the depth of its stack */
        code.size = cursor_u32(&in);
    }
    bool is_sound = cursor_ok(&in) && (first & 3) >= HEADER_TINY && code.size <= LARGEST_IL;
    return is_sound && token_table(token) == TABLE_METHOD_DEF ? pe_bytes(pe, code) : (struct bytes){0};
}

static int compare_calls(const void *left, const void *right)
{
    const struct il_call *a = left;
    const struct il_call *b = right;
    return COMPARE(id_pair(a->callee, a->offset), id_pair(b->callee, b->offset));
}

static bool add_call(struct il_calls *list, const struct ecma *ecma, unsigned opcode, uint32_t token,
                     uint32_t offset)
{
    if (opcode == OP_CALLI)
        return vector_push(&list->calls, (struct il_call){CALLEE_UNKNOWN, offset});
    /* Only the type's own module could tell a delegate from another class that has an Invoke. */
    bool may_be_delegate = opcode == OP_CALLVIRT && token_table(token) != TABLE_METHOD_SPEC &&
                           strcmp(name_of(ecma, token), "Invoke") == 0;
    return vector_push(&list->calls, (struct il_call){il_callee_of_token(ecma, token), offset}) &&
           (!may_be_delegate || vector_push(&list->calls, (struct il_call){CALLEE_UNKNOWN, offset}));
}

bool il_calls_read(struct il_calls *list, const struct pe *pe, const struct ecma *ecma, uint32_t token,
                   bool *is_read)
{
    struct bytes code = code_of(pe, ecma, token);
    struct cursor in = cursor_over(code);
    size_t first = list->calls.count;
    list->bytes_read += code.size;
    while (cursor_left(&in) > 0) {
        uint32_t offset = (uint32_t)(in.at - code.data);
        unsigned opcode = cursor_u8(&in);
        if (opcode == OP_TWO_BYTES)
            opcode = opcode << 8 | cursor_u8(&in);
        struct bytes operand = cursor_bytes(&in, operand_size(opcode));
        uint32_t value = operand.size == 4 ? load_u32(operand.data) : 0;
        if (opcode == OP_SWITCH)
            cursor_skip(&in, (uint64_t)value * 4);
        bool is_call =
            (opcode >= OP_JMP && opcode <= OP_CALLI) || opcode == OP_CALLVIRT || opcode == OP_NEWOBJ;
        if (is_call && !add_call(list, ecma, opcode, value, offset))
            return false;
    }
    *is_read = code.size > 0 && cursor_ok(&in);
    if (!*is_read)
        list->calls.count = first;
    else if (list->calls.count > first)
        sort_items(list->calls.items + first, list->calls.count - first, sizeof(struct il_call),
                   compare_calls);
    return true;
}
