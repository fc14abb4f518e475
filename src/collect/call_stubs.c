#include "collect/call_stubs.h"

#include <string.h>

enum {
    ENTRY_STUB_SIZE = 24
};

static bool contains(struct bytes code, const uint8_t *part, size_t size)
{
    for (size_t at = 0; at + size <= code.size; at++)
        if (code.data[at] == *part && memcmp(code.data + at, part, size) == 0)
            return true;
    return false;
}

/* From .NET 7 on, the stubs that lead to a method or count its calls are all the same bytes, and jump through
 * a pointer in the next page. */
static bool repeats_a_jump(struct bytes code, size_t start)
{
    static const uint8_t jump[] = {0xff, 0x25};
    const size_t two = (size_t)2 * ENTRY_STUB_SIZE;
    return code.size >= two && start <= code.size - two &&
           memcmp(code.data + start, code.data + start + ENTRY_STUB_SIZE, ENTRY_STUB_SIZE) == 0 &&
           contains((struct bytes){code.data + start, two}, jump, sizeof jump);
}

bool is_among_call_stubs(struct bytes code, size_t offset)
{
    /* An interface call's check for one type: cmp [rdi], rax; nop; mov rax, the method. */
    static const uint8_t dispatch[] = {0x48, 0x39, 0x07, 0x90, 0x48, 0xb8};
    /* Its hash of any type: mov rax, [rdi]; mov rdx, rax; shr rax, 12; add rax, rdx; xor rax, the token. */
    static const uint8_t resolve[] = {0x48, 0x8b, 0x07, 0x48, 0x8b, 0xd0, 0x48, 0xc1,
                                      0xe8, 0x0c, 0x48, 0x03, 0xc2, 0x48, 0x35};
    return repeats_a_jump(code, offset) || repeats_a_jump(code, offset - ENTRY_STUB_SIZE) ||
           repeats_a_jump(code, offset - (size_t)2 * ENTRY_STUB_SIZE) ||
           contains(code, dispatch, sizeof dispatch) || contains(code, resolve, sizeof resolve);
}
