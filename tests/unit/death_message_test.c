#include "collect/death_message.h"

#include "base/text.h"
#include "test.h"

static void expect(const char *output, enum exit_reason reason, const char *type, const char *message,
                   const char *stack)
{
    struct death_message found = {0};
    assert_true(death_message_find(&found, bytes_of(output)));
    assert_int_equal(found.reason, reason);
    assert_string_equal(buffer_string(&found.exception_type), type);
    assert_string_equal(buffer_string(&found.message), message);
    assert_string_equal(buffer_string(&found.stack), stack);
    death_message_deinit(&found);
}

static void other_lines_are_left_out(void **state)
{
    (void)state;
    expect("log\nProcess terminated. why\nlog\n   at A.B()\nlog\n   at C.D()\n", REASON_FAIL_FAST, "", "why",
           "at A.B()");
    expect("Unhandled exception. A.B: c\nlog\nlog\n", REASON_UNHANDLED_EXCEPTION, "A.B", "c", "");
    expect("Stack overflow.\nlog\n   at A.B()\n", REASON_STACK_OVERFLOW, "", "", "at A.B()");
    expect("Out of memory.\nlog\n   at A.B()\n", REASON_OUT_OF_MEMORY, "", "", "");
}

static void a_programs_own_words_are_no_message(void **state)
{
    (void)state;
    expect("Unhandled exception. Will try again\n   at A.B()\nerror: Stack overflow.\nProcess terminated.!\n",
           REASON_UNKNOWN, "", "", "");
}

static void the_last_message_counts_unless_it_is_quoted(void **state)
{
    (void)state;
    expect("Unhandled exception. A: a\n   at A.B()\nStack overflow.\nProcess terminated.\n   at C.D()",
           REASON_FAIL_FAST, "", "", "at C.D()");
    expect("Unhandled exception. A: the child said\nStack overflow.\n   at C.D()\n",
           REASON_UNHANDLED_EXCEPTION, "A", "the child said\nStack overflow.", "at C.D()");
}

static void the_forms_of_a_heading(void **state)
{
    (void)state;
    expect("Unhandled exception. A.B (0x80004005): c: d\r\n   at E.F()\r\n", REASON_UNHANDLED_EXCEPTION,
           "A.B", "c: d", "at E.F()");
    expect("Unhandled exception. A+B\n   at E.F()\n", REASON_UNHANDLED_EXCEPTION, "A+B", "", "at E.F()");
    expect("Process terminated. Assertion failed.\nx > 0\n   at E.F()\n", REASON_FAIL_FAST, "",
           "Assertion failed.\nx > 0", "at E.F()");
    expect("Fatal error.\nInternal CLR error. (0x80131506)\n", REASON_FATAL_ERROR, "",
           "Internal CLR error. (0x80131506)", "");
}

static void a_long_stack_is_cut_between_frames(void **state)
{
    (void)state;
    struct buffer output = {0};
    buffer_text(&output, "Stack overflow.\n");
    for (int i = 0; i < 10000; i++)
        buffer_text(&output, "   at A.B()\n");
    struct death_message found = {0};
    assert_true(death_message_find(&found, buffer_bytes(&output)));
    assert_int_equal(found.end, output.size);
    assert_in_range(found.stack.size, 20000, 25000);
    assert_true(text_ends_with(buffer_string(&found.stack), "at A.B()\n..."));
    death_message_deinit(&found);
    buffer_deinit(&output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_lines_are_left_out),
        cmocka_unit_test(a_programs_own_words_are_no_message),
        cmocka_unit_test(the_last_message_counts_unless_it_is_quoted),
        cmocka_unit_test(the_forms_of_a_heading),
        cmocka_unit_test(a_long_stack_is_cut_between_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
