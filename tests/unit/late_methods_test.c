#include "test.h"

#include "collect/late_methods.h"

TEST(an_unload_that_comes_after_the_next_load_forgets_nothing)
{
    struct late_methods late = {0};
    struct clr_event first = {.id = 1, .start = 0x1000, .size = 32};
    struct clr_event next = {.id = 2, .start = 0x1000, .size = 32};
    assert_true(late_methods_see(&late, &first));
    assert_true(late_methods_include(&late, &next));
    assert_true(late_methods_see(&late, &next));
    late_methods_forget(&late, &first);
    assert_false(late_methods_include(&late, &next));
    late_methods_forget(&late, &next);
    assert_true(late_methods_include(&late, &next));
    id_map_deinit(&late.seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unload_that_comes_after_the_next_load_forgets_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
