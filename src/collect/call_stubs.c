/* Stubs lie between compiled methods, so being near one tells nothing. */
#include "collect/call_stubs.h"

#include "base/cursor.h"

#include <string.h>

enum {
    ENTRY_STUB_SIZE = 24,
    OLD_ENTRY_STUB_SIZE = 8,

    BLOCK_SIZE = 1024,
    FIRST_BLOCK_KIND = 2, /* blocks of kind 1 hold jumps, and have another size */
    LAST_BLOCK_KIND = 15,
    LOOKUP_ARGUMENTS_SIZE = 24,

    BARRIERS_ALIGNMENT = 65536,
    BARRIERS_SIZE = 512,
    FIRST_BARRIER = 16,
};

/* In a pattern, two hexadecimal digits are a byte, a dot is any byte, and spaces part the instructions. */
struct stub_form {
    const char *opening;
    size_t size;
};

/* The JIT emits none of these sequences. */
static const struct stub_form distinct_forms[] = {
    /* An interface call: before it has seen a type, with one type, and with many, in two versions. */
    {"90 48b8........ 50 48b8........ ffe0", 24},
    {"48b8........ 483907 90 48b8........ 0f85.... ffe0", 32},
    {"48b8........ 483907 90 48b8........ 7502 ffe0 48b8........ ffe0", 40},
    {"488b07 52 49ba........ 488bd0 48c1e80c 4803c2 4835", 112},
    {"52 49ba........ 488b07 488bd0 48c1e80c 4803c2 4835", 112},
    /* Before .NET 7: the entry of a method, and the counter of its calls. */
    {"49ba........ 40 e9....", 16},
    {"49ba........ f8 e9....", 16},
    {"48b8........ 66ff08 0f85.... e8....", 24},
    /* The import thunks of a ReadyToRun image. */
    {"6a. ff35.... ff25....", 14},
    {"33c0 6a. ff35.... ff25....", 16},
    {"498bc3 6a. ff35.... ff25....", 17},
    /* A delegate of a static method, which moves up to three arguments. */
    {"488bc4 4989fb 4d8b5320 4983c320 41ffe2", 17},
    {"488bc4 4989fb ... 4d8b5320 4983c320 41ffe2", 20},
    {"488bc4 4989fb ... ... 4d8b5320 4983c320 41ffe2", 23},
    {"488bc4 4989fb ... ... ... 4d8b5320 4983c320 41ffe2", 26},
};

/* A method can have the same code as these, so they count only as the first stub of a block. */
static const char *const block_openings[] = {
    /* A constant. */
    "48b8........ c3",
    /* Arguments that are added for a helper. */
    "48bf........ e9",
    "48be........ e9",
    "48ba........ e9",
    "48bf........ 48be........ e9",
    "48ba........ 48b9........ e9",
    "488bf7 48bf........ e9",
    /* The lookup of a generic argument. */
    "488b47. 488b",
    /* A virtual call. */
    "488b07 488b40. ff",
    "488b07 488b80.... ff",
};

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

static bool matches(struct bytes code, size_t at, const char *pattern)
{
    for (; *pattern; pattern++) {
        if (*pattern == ' ')
            continue;
        if (at >= code.size)
            return false;
        uint8_t byte = code.data[at++];
        if (*pattern == '.')
            continue;
        if (byte != digit_value(pattern[0]) * 16 + digit_value(pattern[1]))
            return false;
        pattern++;
    }
    return true;
}

static bool is_in_distinct_stub(struct bytes code, size_t offset)
{
    for (size_t i = 0; i < COUNT_OF(distinct_forms); i++)
        for (size_t back = 0; back <= offset && back < distinct_forms[i].size; back++)
            if (matches(code, offset - back, distinct_forms[i].opening))
                return true;
    return false;
}

static bool opens_a_block(struct bytes code, size_t start)
{
    for (size_t i = 0; i < COUNT_OF(block_openings); i++)
        if (matches(code, start, block_openings[i]))
            return true;
    /* A lookup can have its data first. */
    return matches(code, start + LOOKUP_ARGUMENTS_SIZE, "488b47. 488b");
}

static bool may_be_pointer(uint64_t word)
{
    return word > UINT32_MAX && word >> 47 == 0 && word % sizeof word == 0;
}

/* The word before a method's code points to its description. Before a block of stubs it is a small number.
 * The data of a lookup can end in such a number too, but has a pointer before it. */
static bool is_in_block(struct bytes code, size_t offset, uint64_t address)
{
    const size_t word = sizeof(uint64_t);
    for (size_t back = address % word; back < BLOCK_SIZE && back + 2 * word <= offset; back += word) {
        const uint8_t *start = code.data + offset - back;
        uint64_t kind = load_u64(start - word);
        if (kind >= FIRST_BLOCK_KIND && kind <= LAST_BLOCK_KIND &&
            !may_be_pointer(load_u64(start - 2 * word)) && opens_a_block(code, offset - back))
            return true;
    }
    return false;
}

/* From .NET 7 on, the stubs that lead to a method or count its calls fill pages of their own. They are all
 * the same bytes, and jump through a pointer in a later page. */
static bool is_among_entry_stubs(struct bytes code, size_t offset)
{
    const size_t two = (size_t)2 * ENTRY_STUB_SIZE;
    for (size_t back = 0; back <= offset && back <= two; back += ENTRY_STUB_SIZE) {
        size_t start = offset - back;
        if (start + two > code.size ||
            memcmp(code.data + start, code.data + start + ENTRY_STUB_SIZE, ENTRY_STUB_SIZE) != 0)
            continue;
        for (size_t at = start; at < start + ENTRY_STUB_SIZE; at++)
            if (matches(code, at, "ff25..0000"))
                return true;
    }
    return false;
}

static bool is_old_entry_stub(struct bytes code, size_t start)
{
    return matches(code, start, "e8.... 5e") || matches(code, start, "e9.... 5f");
}

/* Before .NET 7, most of them are a call or a jump with a mark after it, and lie in rows. */
static bool is_among_old_entry_stubs(struct bytes code, size_t offset, uint64_t address)
{
    size_t start = offset - address % OLD_ENTRY_STUB_SIZE;
    return is_old_entry_stub(code, start) && (is_old_entry_stub(code, start - OLD_ENTRY_STUB_SIZE) ||
                                              is_old_entry_stub(code, start + OLD_ENTRY_STUB_SIZE));
}

/* From .NET 7 on, the runtime runs a copy of its barriers in memory of their own, after a lone return. */
static bool is_in_barriers(struct bytes code, size_t offset, uint64_t address)
{
    size_t back = address % BARRIERS_ALIGNMENT;
    return back < BARRIERS_SIZE && back <= offset && matches(code, offset - back, "c3 662e0f1f84") &&
           (matches(code, offset - back + FIRST_BARRIER, "488937") ||
            matches(code, offset - back + FIRST_BARRIER, "488d05.... 483b38"));
}

enum stub_kind stub_at(struct bytes code, uint64_t start, uint64_t address)
{
    if (address - start >= code.size)
        return STUB_NONE;
    size_t offset = (size_t)(address - start);
    if (is_in_barriers(code, offset, address))
        return STUB_OF_WRITE_BARRIER;
    return is_among_entry_stubs(code, offset) || is_among_old_entry_stubs(code, offset, address) ||
                   is_in_distinct_stub(code, offset) || is_in_block(code, offset, address)
               ? STUB_OF_CALL
               : STUB_NONE;
}
