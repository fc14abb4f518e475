#include "base/cursor.h"
#include "base/escape.h"
#include "base/intern.h"
#include "base/text.h"
#include "event/clock.h"
#include "test.h"

#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

TEST(a_cursor_remembers_failure)
{
    struct cursor in = cursor_over(LITERAL("\x01\x02\x03"));
    assert_int_equal(cursor_u16(&in), 0x0201);
    assert_true(cursor_ok(&in));
    assert_int_equal(cursor_u32(&in), 0);
    assert_int_equal(cursor_u8(&in), 0);
    assert_false(cursor_ok(&in));
}

TEST(endless_strings_and_numbers_fail)
{
    struct cursor in = cursor_over(LITERAL("a\0b\0"));
    cursor_utf16z(&in);
    assert_false(cursor_ok(&in));
    in = cursor_over(LITERAL("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"));
    cursor_varuint(&in);
    assert_false(cursor_ok(&in));
}

TEST(interned_ids_are_dense_and_stable)
{
    struct intern table = {0};
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < 5000; i++)
            assert_int_equal(intern_add(&table, &i, sizeof i), i);
    assert_int_equal(intern_find(&table, "absent", 6), NO_ID);
    intern_deinit(&table);
}

TEST(a_utf16_string_ends_at_its_first_whole_nul)
{
    for (size_t units = 0; units < 40; units++) {
        uint8_t text[100] = {0};
        for (size_t i = 0; i < units; i++) /* so that two zero bytes meet, but not in one unit */
            text[2 * i + i % 2] = 'a';
        for (size_t size = 0; size <= sizeof text; size++) {
            struct cursor in = cursor_over((struct bytes){text, size});
            struct bytes found = cursor_utf16z(&in);
            assert_int_equal(cursor_ok(&in), size >= 2 * units + 2);
            assert_true(!cursor_ok(&in) || found.size == 2 * units);
        }
    }
}

struct numbered {
    uint64_t key;
    size_t number;
};

static uint64_t key_of(const void *item)
{
    return ((const struct numbered *)item)->key;
}

static int compare_numbered(const void *left, const void *right)
{
    const struct numbered *a = left;
    const struct numbered *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->number, b->number);
}

TEST(the_radix_sort_is_a_stable_sort)
{
    static struct numbered items[500];
    static struct numbered expected[COUNT_OF(items)];
    uint64_t seed = 1;
    for (size_t count = 0; count <= COUNT_OF(items); count++) {
        uint32_t shifts[] = {random_below(&seed, 64), random_below(&seed, 64)};
        for (size_t i = 0; i < count; i++) {
            uint64_t key = (uint64_t)random_below(&seed, 5) << shifts[0] ^
                           (uint64_t)random_below(&seed, 1U << count % 20) << shifts[1];
            items[i] = expected[i] = (struct numbered){key, i};
        }
        sort_items(expected, count, sizeof *expected, compare_numbered);
        assert_true(sort_by_key(items, count, sizeof *items, key_of));
        assert_memory_equal(items, expected, sizeof items);
    }
}

static void assert_converts(enum encoding encoding, struct bytes text, const char *expected)
{
    struct text_converter converter;
    struct error error = {0};
    struct buffer out = {0};
    assert_true(text_converter_init(&converter, &error));
    text_to_utf8(&converter, encoding, text, &out);
    assert_string_equal(buffer_string(&out), expected);
    buffer_deinit(&out);
    text_converter_deinit(&converter);
}

TEST(invalid_text_gets_replacement_characters)
{
    assert_converts(ENCODING_UTF16, LITERAL("x\0\x3d\xd8\x00\xde"), "x\xf0\x9f\x98\x80");
    assert_converts(ENCODING_UTF16, LITERAL("\x3d\xd8x\0y"), "\xef\xbf\xbdx\xef\xbf\xbd");
    assert_converts(ENCODING_UTF8, LITERAL("x\xffy\xc3\xa9"), "x\xef\xbf\xbdy\xc3\xa9");
}

TEST(messages_hold_no_control_characters)
{
    assert_string_equal(printable("a\033[2J\n\xc2\x9b").text, "a\\x1b[2J\\x0a\\u009b");
    char long_text[1000] = {0};
    for (size_t i = 0; i + 3 < sizeof long_text; i += 3)
        memcpy(long_text + i, "\xe2\x82\xac", 4);
    struct printable shortened = printable(long_text);
    assert_true(text_ends_with(shortened.text, "\xe2\x82\xac..."));
    assert_string_equal(grouped(1234567).text, "1,234,567");
}

TEST(calendar_times_survive_a_round_trip)
{
    assert_int_equal(filetime_from_calendar(&(struct calendar_time){.year = 1970, .month = 1, .day = 1}),
                     116444736000000000);
    assert_int_equal(calendar_from_filetime(116444736000000000).weekday, 4);
    struct calendar_time first = calendar_from_filetime(0);
    assert_int_equal(first.year * 10000 + first.month * 100 + first.day, 16010101);
    struct calendar_time last = calendar_from_filetime(2650467743999999999);
    assert_int_equal(last.year * 10000 + last.month * 100 + last.day, 99991231);
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        int64_t filetime =
            ((int64_t)random_below(&seed, 200000) * 86400000 + random_below(&seed, 86400000)) * 10000;
        struct calendar_time time = calendar_from_filetime(filetime);
        assert_int_equal(filetime_from_calendar(&time), filetime);
    }
}

static void removing_a_key_leaves_the_others_findable(void **state)
{
    (void)state;
    enum {
        KEYS = 22 /* few enough for runs of slots to wrap around the table */
    };
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        struct id_map map = {0};
        uint64_t first_key = random_below(&seed, 1000000);
        uint32_t ids[KEYS];
        memset(ids, 0xff, sizeof ids);
        for (uint32_t step = 0; step < 200; step++) {
            uint32_t changed = random_below(&seed, KEYS);
            ids[changed] = random_below(&seed, 3) ? step : NO_ID;
            if (ids[changed] == NO_ID)
                id_map_remove(&map, first_key + changed);
            else
                assert_true(id_map_put(&map, first_key + changed, step));
            size_t count = 0;
            for (uint32_t key = 0; key < KEYS; key++) {
                assert_int_equal(id_map_get(&map, first_key + key), ids[key]);
                count += ids[key] != NO_ID;
            }
            assert_int_equal(map.count, count);
        }
        id_map_deinit(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_remembers_failure),
        cmocka_unit_test(endless_strings_and_numbers_fail),
        cmocka_unit_test(interned_ids_are_dense_and_stable),
        cmocka_unit_test(removing_a_key_leaves_the_others_findable),
        cmocka_unit_test(a_utf16_string_ends_at_its_first_whole_nul),
        cmocka_unit_test(the_radix_sort_is_a_stable_sort),
        cmocka_unit_test(invalid_text_gets_replacement_characters),
        cmocka_unit_test(messages_hold_no_control_characters),
        cmocka_unit_test(calendar_times_survive_a_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
