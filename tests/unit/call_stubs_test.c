#include "collect/call_stubs.h"

#include "test.h"

#include <string.h>

enum {
    START = 0x7f0000,
    BLOCK = 0x420,
    BLOCK_END = BLOCK + 0x400,
};

#define PUT(at, text) memcpy(code + (at), text, sizeof(text) - 1)
#define POINTER "\x60\x2e\xf5\x11\x21\x7f\0\0"
#define CONSTANT "\x48\xb8" POINTER "\xc3"
#define DISPATCH "\x48\xb8" POINTER "\x48\x39\x07\x90\x48\xb8" POINTER "\x0f\x85\x17\xfc\xff\xff\xff\xe0"

static uint8_t code[4096];

/* Bytes that repeat nowhere near, as in a method. */
static void fill(void)
{
    uint64_t seed = 19;
    for (size_t i = 0; i < sizeof code; i++)
        code[i] = (uint8_t)random_below(&seed, 256);
}

static void expect_only(size_t start, size_t end, enum stub_kind kind)
{
    for (size_t at = 0; at < sizeof code; at++)
        assert_int_equal(stub_at((struct bytes){code, sizeof code}, START, START + at),
                         at >= start && at < end ? kind : STUB_NONE);
}

TEST(the_methods_beside_a_stub_are_not_stubs)
{
    fill();
    PUT(BLOCK, DISPATCH);
    expect_only(BLOCK, BLOCK + 32, STUB_OF_CALL);
}

TEST(a_method_can_have_the_code_of_a_stub)
{
    fill();
    PUT(BLOCK - 8, POINTER CONSTANT);
    expect_only(0, 0, STUB_NONE);
    PUT(BLOCK - 8, "\x03\0\0\0\0\0\0\0");
    expect_only(BLOCK, BLOCK_END, STUB_OF_CALL);
}

TEST(the_data_of_a_lookup_starts_no_block)
{
    fill();
    PUT(BLOCK - 8, "\x03\0\0\0\0\0\0\0" CONSTANT);
    PUT(BLOCK_END - 64, POINTER POINTER "\x03\0\0\0\0\0\0\0\x48\x8b\x47\x30\x48\x8b\x40\0\xc3");
    expect_only(BLOCK, BLOCK_END, STUB_OF_CALL);
}

TEST(import_thunks)
{
    fill();
    PUT(100, "\x33\xc0\x6a\x03\xff\x35\xd2\x65\x02\0\xff\x25\xec\x65\x02\0"
             "\x49\x8b\xc3\x6a\x01\xff\x35\x81\x65\x02\0\xff\x25\x93\x65\x02\0");
    expect_only(100, 133, STUB_OF_CALL);
}

TEST(a_page_of_entry_stubs)
{
    static const char stub[] =
        "\xff\x25\xfa\x3f\0\0\x4c\x8b\x15\xfb\x3f\0\0\xff\x25\xfd\x3f\0\0\x90\x66\x2e\x0f\x1f";
    for (size_t at = 0; at < sizeof code; at++)
        code[at] = (uint8_t)stub[at % (sizeof stub - 1)];
    expect_only(0, sizeof code, STUB_OF_CALL);
}

TEST(write_barriers)
{
    fill();
    PUT(0, "\xc3\x66\x2e\x0f\x1f\x84\0\0\0\0\0\x0f\x1f\x44\0\0\x48\x8d\x05\xd9\x15\x0d\0\x48\x3b\x38");
    expect_only(0, 512, STUB_OF_WRITE_BARRIER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_methods_beside_a_stub_are_not_stubs),
        cmocka_unit_test(a_method_can_have_the_code_of_a_stub),
        cmocka_unit_test(the_data_of_a_lookup_starts_no_block),
        cmocka_unit_test(import_thunks),
        cmocka_unit_test(a_page_of_entry_stubs),
        cmocka_unit_test(write_barriers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
