/* The static file's conversions of text, against the system's own. */
#include "test.h"

#include "os/static/wrapped.c" /* NOLINT(bugprone-suspicious-include): only the static file links it */

#include <locale.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
char *__real_nl_langinfo(nl_item item)
{
    return nl_langinfo(item);
}

enum {
    TEXT_SIZE = 8,
    ROUNDS = 100000,
};

/* Bytes at the edges of the ranges that the encodings tell apart. */
static size_t random_text(uint64_t *seed, char *text)
{
    static const uint8_t edges[] = {0,    'a',  0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2,
                                    0xD7, 0xD8, 0xDB, 0xDC, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xFF};
    size_t size = random_below(seed, TEXT_SIZE + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)edges[random_below(seed, sizeof edges)];
    return size;
}

struct outcome {
    size_t result;
    size_t left;
    size_t room;
    char text[4 * TEXT_SIZE];
};

static struct outcome outcome_of(size_t (*convert)(iconv_t, char **, size_t *, char **, size_t *),
                                 iconv_t conversion, char *text, size_t size, size_t room)
{
    struct outcome outcome = {.left = size, .room = room};
    char *to = outcome.text;
    outcome.result = convert(conversion, &text, &outcome.left, &to, &outcome.room);
    return outcome;
}

TEST(conversions_stop_where_the_systems_do)
{
    static const char *const pairs[][2] = {
        {"UTF-8", "UTF-16LE"}, {"UTF-16LE", "UTF-8"}, {"UTF-8", "UTF-16BE"}, {"UTF-16BE", "UTF-8"}};
    uint64_t seed = 16;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        iconv_t systems = iconv_open(pairs[i][0], pairs[i][1]);
        iconv_t ours = __wrap_iconv_open(pairs[i][0], pairs[i][1]);
        for (int round = 0; round < ROUNDS; round++) {
            char text[TEXT_SIZE];
            size_t size = random_text(&seed, text);
            size_t room = random_below(&seed, 4 * TEXT_SIZE);
            struct outcome expected = outcome_of(iconv, systems, text, size, room);
            struct outcome found = outcome_of(__wrap_iconv, ours, text, size, room);
            assert_memory_equal(&found, &expected, sizeof found);
        }
        iconv_close(systems);
        __wrap_iconv_close(ours);
    }
}

TEST(other_encodings_are_refused)
{
    assert_int_equal((intptr_t)__wrap_iconv_open("UTF-8", "CP437"), -1);
    assert_int_equal(errno, EINVAL);
}

TEST(every_character_is_written_and_read_as_in_a_utf8_locale)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (wchar_t character = 1; character <= 0x10FFFF; character++) {
        char expected[16];
        char found[LONGEST_CHARACTER];
        size_t size = wcrtomb(expected, character, &(mbstate_t){0});
        assert_int_equal(__wrap_wcrtomb(found, character, NULL), size);
        if (size == (size_t)-1)
            continue;
        wchar_t again = 0;
        assert_memory_equal(found, expected, size);
        assert_int_equal(__wrap_mbrtowc(&again, found, size, NULL), size);
        assert_int_equal(again, character);
        assert_int_equal(__wrap_mbrtowc(&again, found, size - 1, NULL), (size_t)-2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions_stop_where_the_systems_do),
        cmocka_unit_test(other_encodings_are_refused),
        cmocka_unit_test(every_character_is_written_and_read_as_in_a_utf8_locale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
