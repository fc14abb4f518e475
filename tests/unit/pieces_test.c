#include "image/pieces.h"
#include "test.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint8_t content[5 << 20];

struct fixture {
    int descriptor;
    struct pieces *pieces;
};

static int open_large_file(void **state)
{
    static struct fixture fixture;
    char path[] = "pieces-XXXXXX";
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = (uint8_t)random_below(&seed, 256);
    fixture.descriptor = mkstemp(path);
    assert_int_equal(write(fixture.descriptor, content, sizeof content), sizeof content);
    struct error error = {0};
    struct source *source = source_open(path, &error);
    unlink(path);
    assert_non_null(source);
    fixture.pieces = pieces_create(source, source->size, &error);
    source_destroy(source);
    *state = &fixture;
    return !fixture.pieces;
}

static int close_file(void **state)
{
    struct fixture *fixture = *state;
    pieces_destroy(fixture->pieces);
    return close(fixture->descriptor);
}

static void every_range_holds_until_the_end(void **state)
{
    struct pieces *pieces = ((struct fixture *)*state)->pieces;
    struct bytes given[300];
    uint32_t offsets[COUNT_OF(given)];
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        uint32_t size = 1 + random_below(&seed, 1U << random_below(&seed, 18));
        offsets[i] = random_below(&seed, (uint32_t)sizeof content - size + 1);
        given[i] = pieces_get(pieces, offsets[i], size);
        assert_int_equal(given[i].size, size);
    }
    for (size_t i = 0; i < COUNT_OF(given); i++)
        assert_memory_equal(given[i].data, content + offsets[i], given[i].size);
    assert_int_equal(pieces_get(pieces, sizeof content - 1, 1).size, 1);
    assert_int_equal(pieces_get(pieces, sizeof content - 1, 2).size, 0);
    assert_int_equal(pieces_get(pieces, UINT64_MAX, 2).size, 0);
    assert_true(pieces_check(pieces, &(struct error){0}));
}

static void a_changed_file_is_read_no_further(void **state)
{
    struct fixture *fixture = *state;
    assert_int_equal(pieces_get(fixture->pieces, 0, 100).size, 100);
    const struct timespec times[] = {{1000000000, 0}, {1000000000, 0}};
    assert_int_equal(futimens(fixture->descriptor, times), 0);
    assert_int_equal(pieces_get(fixture->pieces, 4 << 20, 100).size, 0);
    assert_int_equal(pieces_get(fixture->pieces, 0, 100).size, 100);
    struct error error = {0};
    assert_false(pieces_check(fixture->pieces, &error));
    assert_non_null(strstr(error.message, "changed while it was read"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_range_holds_until_the_end, open_large_file, close_file),
        cmocka_unit_test_setup_teardown(a_changed_file_is_read_no_further, open_large_file, close_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
