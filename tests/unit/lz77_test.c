#include "etl/lz77.h"
#include "test.h"

#include <string.h>

/* "abc", then a match of 297 bytes at distance 3. */
static const uint8_t repeated[] = {0xff, 0xff, 0xff, 0x1f, 'a', 'b', 'c', 0x17, 0x00, 0x0f, 0xff, 0x26, 0x01};

TEST(a_long_match_overlaps_its_own_output)
{
    uint8_t out[300];
    assert_int_equal(lz77_expand((struct bytes){repeated, sizeof repeated}, out, sizeof out), sizeof out);
    for (size_t i = 0; i < sizeof out; i++)
        assert_int_equal(out[i], "abc"[i % 3]);
}

TEST(a_cut_stream_gives_its_start)
{
    uint8_t out[300];
    for (size_t size = 7; size < sizeof repeated; size++)
        assert_int_equal(lz77_expand((struct bytes){repeated, size}, out, sizeof out), 3);
}

TEST(a_match_outside_the_output_stops_it)
{
    static const uint8_t before_start[] = {0x00, 0x00, 0x00, 0x40, 'a', 0x08, 0x00};
    uint8_t out[100];
    assert_int_equal(lz77_expand((struct bytes){before_start, sizeof before_start}, out, sizeof out), 1);
    assert_int_equal(lz77_expand((struct bytes){repeated, sizeof repeated}, out, sizeof out), 3);
}

TEST(compressing_and_expanding_gives_the_content_back)
{
    static uint8_t content[80000];
    static uint8_t back[sizeof content];
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 300; round++) {
        size_t size = round < 200 ? round : random_below(&seed, sizeof content);
        for (size_t at = 0; at < size;) {
            size_t distance = 1 + random_below(&seed, 9000);
            size_t length = random_below(&seed, 1U << random_below(&seed, 18));
            content[at++] = (uint8_t)random_below(&seed, 256);
            for (; distance <= at && length > 0 && at < size; length--, at++)
                content[at] = content[at - distance];
        }
        struct buffer packed = {0};
        lz77_compress((struct bytes){content, size}, &packed);
        assert_int_equal(lz77_expand(buffer_bytes(&packed), back, sizeof back), size);
        assert_memory_equal(back, content, size);
        buffer_deinit(&packed);
    }
}

/* The quick way needs room on both sides, so these ends fall on each side of every handover. */
TEST(a_cut_or_a_small_output_gives_a_start_of_the_content)
{
    static uint8_t content[6000];
    static uint8_t back[sizeof content + 1];
    uint64_t seed = 2;
    for (size_t at = 0; at < sizeof content;) {
        size_t distance = 1 + random_below(&seed, 64);
        size_t length = random_below(&seed, 1U << random_below(&seed, 7));
        content[at++] = (uint8_t)random_below(&seed, 256);
        for (; distance <= at && length > 0 && at < sizeof content; length--, at++)
            content[at] = content[at - distance];
    }
    struct buffer packed = {0};
    lz77_compress((struct bytes){content, sizeof content}, &packed);
    size_t last = 0;
    for (size_t cut = 0; cut <= packed.size; cut++) {
        size_t size = lz77_expand((struct bytes){packed.data, cut}, back, sizeof content);
        assert_true(size >= last);
        assert_memory_equal(back, content, size);
        last = size;
    }
    assert_int_equal(last, sizeof content);
    for (size_t capacity = 0; capacity <= sizeof content; capacity++) {
        memset(back, 0xa5, sizeof back);
        size_t size = lz77_expand(buffer_bytes(&packed), back, capacity);
        assert_true(size <= capacity && size + 200 > capacity);
        assert_memory_equal(back, content, size);
        for (size_t at = capacity; at < min_u64(capacity + 64, sizeof back); at++)
            assert_int_equal(back[at], 0xa5);
    }
    buffer_deinit(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_match_overlaps_its_own_output),
        cmocka_unit_test(a_cut_stream_gives_its_start),
        cmocka_unit_test(a_cut_or_a_small_output_gives_a_start_of_the_content),
        cmocka_unit_test(compressing_and_expanding_gives_the_content_back),
        cmocka_unit_test(a_match_outside_the_output_stops_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
