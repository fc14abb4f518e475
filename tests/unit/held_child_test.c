/* A child that is held has not run, so it has loaded no library. For Linux. */
#include "test.h"

#include "os/child.h"
#include "os/posix/posix.h"
#include "os/program.h"

#include <string.h>

TEST(a_held_child_waits_before_its_first_instruction)
{
    struct buffer program = {0};
    assert_true(program_find("sh", &program));
    for (int i = 0; i < 20; i++) {
        struct child child;
        struct error error = {0};
        struct buffer mappings = {0};
        assert_true(child_start(&child, (const char *const[]){"sh", "-c", "exit 7", NULL},
                                (const char *const[]){NULL}, CHILD_IO_SHARED, buffer_string(&program),
                                &error));
        bool was_read = read_process_file(child.pid, "maps", &mappings);
        program_hold(child.pid, false);
        assert_true(was_read && child_await(&child, 60));
        assert_int_equal(child.status, 7);
        assert_non_null(strstr(buffer_string(&mappings), "[stack]"));
        assert_null(strstr(buffer_string(&mappings), "/libc"));
        buffer_deinit(&mappings);
        child_deinit(&child);
    }
    buffer_deinit(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_held_child_waits_before_its_first_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
