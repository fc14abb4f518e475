#include "image/call_site.h"

#include "image/file.h"
#include "image/r2rmap.h"

enum {
    CALL_RELATIVE = 0xe8,
    CALL_INDIRECT = 0xff, /* with 2 in the middle field of the next byte */
    THROUGH_FIXED_CELL = 0x15,
    LONGEST_CALL = 7,
};

/* The size of an indirect call without its prefixes, from the one or two bytes after its opcode. */
static size_t indirect_call_size(struct cursor in)
{
    uint8_t operand = cursor_u8(&in);
    unsigned mode = operand >> 6;
    unsigned base = operand & 7;
    size_t size = 2;
    if ((operand >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return size;
    if (base == 4) {
        base = cursor_u8(&in) & 7;
        size++;
    }
    return size + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static bool ends_with_x86_call(const struct pe *pe, struct bytes code, uint32_t end_rva)
{
    const uint8_t *end = code.data + code.size;
    if (code.size >= 5 && end[-5] == CALL_RELATIVE && end_rva + load_u32(end - 4) < pe->image_size)
        return true;
    for (size_t size = 2; size <= min_u64(code.size, LONGEST_CALL); size++) {
        const uint8_t *start = end - size;
        if (*start != CALL_INDIRECT || indirect_call_size((struct cursor){start + 1, end, false}) != size)
            continue;
        if (start[1] != THROUGH_FIXED_CELL)
            return true;
        /* x64 counts from the next instruction. x86 has the address for the image's preferred base. */
        uint32_t origin = pe->machine == MACHINE_X64 ? end_rva : 0 - (uint32_t)pe->preferred_base;
        if (origin + load_u32(end - 4) < pe->image_size)
            return true;
    }
    return false;
}

static bool is_arm64_call(const struct pe *pe, uint32_t instruction, uint32_t rva)
{
    if ((instruction & 0xfffffc1f) == 0xd63f0000) /* BLR */
        return true;
    uint32_t distance = ((instruction & 0x3ffffff) ^ 0x2000000) - 0x2000000;
    return instruction >> 26 == 0x25 && rva + distance * 4 < pe->image_size; /* BL */
}

bool ends_with_call(const struct pe *pe, struct bytes code, uint32_t end_rva)
{
    if (pe->machine == MACHINE_ARM64)
        return code.size >= 4 && end_rva % 4 == 0 &&
               is_arm64_call(pe, load_u32(code.data + code.size - 4), end_rva - 4);
    return code.size > 0 && (pe->machine == MACHINE_X64 || pe->machine == MACHINE_X86) &&
           ends_with_x86_call(pe, code, end_rva);
}

bool is_return_address(const struct r2r *r2r, uint32_t rva)
{
    if (r2r->map) {
        size_t count = vector_count_up_to(&r2r->map->return_addresses, rva);
        return count > 0 && r2r->map->return_addresses.items[count - 1] == rva;
    }
    uint32_t index = r2r_method_at(r2r, rva - 1);
    if (index == NO_ID)
        return false;
    const struct r2r_method *method = &r2r->methods.items[index];
    uint32_t start = rva - 1 - method->code.rva < method->code.size ? method->code.rva : method->cold.rva;
    return ends_with_call(r2r->pe, pe_bytes(r2r->pe, (struct rva_range){start, rva - start}), rva);
}
