/* The unwinder, on a made-up x86-64 process. Its first page is a library, and the rest is JIT code. */
#include "base/buffer.h"
#include "test.h"
#include "unwind/unwinder.h"
#include "unwind/x64_instruction.h"

#include <stdlib.h>
#include <string.h>

enum {
    LIBRARY = 0x400000,
    JIT_HEAP = LIBRARY + 0x1000,
    MEMORY_SIZE = 0x2000,
    INDEX_OFFSET = 0x800,
    ENTRIES_OFFSET = 0x900,
    STACK_END = 0x7000000,
    STACK_WORDS = 1024,
    LONGEST_CHAIN = 127,
    JUNK = 0x1234,
};

#define CALL "e800000000 "
#define FRAMED_PROLOG "55 53 50 488d6c2410 " /* push rbp; push rbx; push rax; lea rbp, [rsp + 16] */
#define FRAMED_EPILOG "4883c408 5b 5d c3 "   /* add rsp, 8; pop rbx; pop rbp; ret */

static struct process {
    uint8_t memory[MEMORY_SIZE];
    size_t native_count;
    uint64_t next_entry;
    uint64_t next_method;
    uint64_t stack[STACK_WORDS];
    uint64_t sp;
    uint64_t bp;
    uint64_t callers[STACK_WORDS]; /* the truth, outermost first */
    size_t depth;
    uint64_t time_ns;
    uint64_t stale; /* a return address that is left over in unused slots */
    struct unwinder *unwinder;
} the;

static size_t parse_hex(const char *text, uint8_t *out)
{
    size_t size = 0;
    for (; *(text += strspn(text, " ")); text += 2)
        out[size++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    return size;
}

static uint64_t put(uint64_t address, const char *hex)
{
    return address + parse_hex(hex, the.memory + (address - LIBRARY));
}

static void put_integer(uint64_t address, uint64_t value, size_t size)
{
    store_integer(the.memory + (address - LIBRARY), value, size);
}

/* Each has a pointer before it, as in the runtime's heap. */
static uint64_t method(const char *code)
{
    uint64_t start = the.next_method + 16;
    put_integer(start - 8, 0x7f0011223340, 8);
    the.next_method = align_up(put(start, code), 16);
    return start;
}

/* Each has a CIE of its own. */
static uint64_t function(const char *code, const char *steps, bool is_signal_frame)
{
    uint64_t start = LIBRARY + 0x100 + 0x40 * the.native_count;
    uint64_t end = put(start, code);
    uint64_t common = the.next_entry;
    uint64_t entry = put(common + 4, is_signal_frame ? "00000000 01 7a525300 01 78 10 01 1b"
                                                     : "00000000 01 7a5200 01 78 10 01 1b 0c0708 9001");
    the.next_entry = put(entry + 17, steps);
    put_integer(common, entry - common - 4, 4);
    put_integer(entry, the.next_entry - entry - 4, 4);
    put_integer(entry + 4, entry + 4 - common, 4);
    put_integer(entry + 8, start - entry - 8, 4);
    put_integer(entry + 12, end - start, 4);
    uint64_t index = LIBRARY + INDEX_OFFSET;
    put_integer(index + 12 + 8 * the.native_count, start - index, 4);
    put_integer(index + 16 + 8 * the.native_count, entry - index, 4);
    put_integer(index + 8, ++the.native_count, 4);
    return start;
}

static uint64_t *slot(uint64_t address)
{
    return &the.stack[STACK_WORDS - (STACK_END - address) / 8];
}

static void push(uint64_t value)
{
    the.sp -= 8;
    *slot(the.sp) = value;
}

static void call_from(uint64_t return_address)
{
    push(return_address);
    the.callers[the.depth++] = return_address;
}

static void run_framed_prolog(void)
{
    push(the.bp);
    the.bp = the.sp;
    push(the.stale);
    push(the.stale);
}

static void call_through_methods(size_t count)
{
    uint64_t start = method(FRAMED_PROLOG CALL FRAMED_EPILOG);
    for (size_t i = 0; i < count; i++) {
        run_framed_prolog();
        call_from(start + 13);
    }
}

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    if (address - LIBRARY >= MEMORY_SIZE)
        return 0;
    memcpy(buffer, the.memory + (address - LIBRARY), size);
    return size;
}

static void use_unwinder(enum unwind_machine machine, bool can_read)
{
    unwinder_destroy(the.unwinder);
    the.unwinder = unwinder_create(&(struct unwind_target){machine, can_read ? read_memory : NULL, NULL});
    assert_true(unwinder_add_mapping(the.unwinder, &(struct unwind_mapping){LIBRARY, MEMORY_SIZE, 0, NULL}));
    assert_true(unwinder_add_mapping(the.unwinder, &(struct unwind_mapping){JIT_HEAP, 0x1000, 0, NULL}));
}

/* The thread has gone through libc's two functions and two methods, and is making a call. */
static int set_up(void **state)
{
    (void)state;
    memset(&the, 0, sizeof the);
    the.next_entry = LIBRARY + ENTRIES_OFFSET;
    the.next_method = JIT_HEAP;
    the.sp = STACK_END;
    put(LIBRARY, "7f454c46 020101 000000000000000000 0300 3e00 01000000 0000000000000000 40");
    put(LIBRARY + 52, "4000 3800 0200");
    put(LIBRARY + 64, "01000000 05");
    put_integer(LIBRARY + 64 + 32, 0x1000, 8);
    put_integer(LIBRARY + 64 + 40, 0x1000, 8);
    put(LIBRARY + 120, "50e57464 04000000 0008000000000000 0008000000000000 0000000000000000 0001");
    put(LIBRARY + INDEX_OFFSET, "01 1b 03 3b");
    the.stale = method(FRAMED_PROLOG CALL FRAMED_EPILOG) + 13;
    call_from(function(CALL "f4", "0710", false) + 5);
    push(JUNK);
    call_from(function("50 " CALL "58 c3", "41 0e10", false) + 6);
    call_through_methods(2);
    use_unwinder(UNWIND_X86_64, true);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    unwinder_destroy(the.unwinder);
    return 0;
}

/* Makes the sample as the kernel would. */
static struct unwound_stack unwind(uint64_t address, size_t copy_size)
{
    uint64_t registers[17] = {[6] = the.bp, [7] = the.sp, [8] = address};
    uint64_t chain[LONGEST_CHAIN] = {address};
    size_t length = 1;
    for (uint64_t link = the.bp; link >= the.sp && link < STACK_END - 8 && length < LONGEST_CHAIN;
         link = *slot(link))
        chain[length++] = *slot(link + 8);
    struct unwind_sample sample = {
        the.time_ns,
        unwind_register_mask(UNWIND_X86_64),
        {(const uint8_t *)registers, sizeof registers},
        {(const uint8_t *)slot(the.sp), (size_t)min_u64(copy_size, STACK_END - the.sp)},
        {(const uint8_t *)chain, length * 8}};
    return unwinder_unwind(the.unwinder, &sample);
}

static void expect(uint64_t address, size_t copy_size, enum unwind_outcome outcome, size_t caller_count)
{
    struct unwound_stack stack = unwind(address, copy_size);
    assert_int_equal(stack.count, caller_count + 1);
    assert_int_equal(stack.addresses[0], address);
    for (size_t i = 1; i < stack.count; i++)
        assert_int_equal(stack.addresses[i], the.callers[the.depth - i]);
    assert_int_equal(stack.outcome, outcome);
}

static void expect_whole(uint64_t address)
{
    expect(address, SIZE_MAX, UNWIND_WHOLE, the.depth);
}

TEST(a_leaf_without_a_frame_keeps_its_caller)
{
    expect_whole(method("488bc7 48c1e81f 480fafc7 c3") + 3);
}

TEST(each_instruction_of_a_prolog_and_an_epilog_keeps_its_caller)
{
    uint64_t start = method(FRAMED_PROLOG "90" FRAMED_EPILOG);
    uint64_t callers_bp = the.bp;
    expect_whole(start);
    push(the.bp);
    expect_whole(start + 1);
    push(the.stale);
    expect_whole(start + 2);
    push(the.stale);
    expect_whole(start + 3);
    the.bp = the.sp + 16;
    expect_whole(start + 8);
    expect_whole(start + 9);
    the.sp += 8;
    expect_whole(start + 13);
    the.sp += 8;
    expect_whole(start + 14);
    the.sp += 8;
    the.bp = callers_bp;
    expect_whole(start + 15);
}

TEST(a_caller_without_a_frame_pointer_keeps_its_own_caller)
{
    push(the.stale);
    call_from(method("50 " CALL "4883c408 c3") + 6);
    call_through_methods(1);
    expect_whole(method("c3"));
}

TEST(stubs_keep_their_callers)
{
    expect_whole(method("ff2500100000"));
    expect_whole(method("48b80000000000000000 ffe0") + 10);
    uint64_t binder = method("33c0 6a03 ff3500100000 ff2500100000");
    expect_whole(binder);
    push(3);
    expect_whole(binder + 4);
    push(the.stale);
    expect_whole(binder + 10);
}

TEST(a_switch_is_not_taken_for_a_tail_call)
{
    uint64_t start = method(FRAMED_PROLOG "4803c2 ffe0" FRAMED_EPILOG);
    run_framed_prolog();
    expect_whole(start + 8);
    expect_whole(start + 11);
}

TEST(a_frame_of_variable_size_is_left_by_its_pointer)
{
    uint64_t start = method(FRAMED_PROLOG "6a00 48ffc8 75f9 488d65f8 5b 5d c3");
    run_framed_prolog();
    for (int i = 0; i < 5; i++)
        push(the.stale);
    expect_whole(start + 10);
}

TEST(code_that_never_returns_is_unwound_by_its_prolog)
{
    run_framed_prolog();
    call_from(method(FRAMED_PROLOG CALL "ebf9") + 13);
    push(the.stale);
    call_from(method("50 " CALL "cc") + 6);
    expect_whole(method("c3"));
}

TEST(the_prolog_of_another_method_is_not_used)
{
    method(FRAMED_PROLOG CALL FRAMED_EPILOG);
    expect(method("90 ebfd"), SIZE_MAX, UNWIND_CUT, 0);
}

TEST(a_word_that_follows_no_call_is_no_caller)
{
    uint64_t leaf = method("9090909090909090 c3");
    push(leaf + 8);
    expect(leaf, SIZE_MAX, UNWIND_CUT, 0);
    push(JUNK);
    expect(leaf, SIZE_MAX, UNWIND_CUT, 0);
}

/* Its code ends in a trap, so that only .eh_frame can tell. */
static uint64_t enter_native_code(void)
{
    uint64_t start =
        function("55 53 50 90 90 90 0f0b", "41 0e10 8602 41 0e18 41 0e20 41 0a 0e08 41 0b", false);
    run_framed_prolog();
    the.bp = JUNK;
    return start + 5;
}

TEST(native_code_gives_back_the_frame_pointer)
{
    run_framed_prolog();
    call_from(method(FRAMED_PROLOG CALL "488d65f8 5b 5d c3") + 13);
    expect_whole(enter_native_code());
}

TEST(a_blocked_thread_needs_no_frame_pointer)
{
    uint64_t start = function(FRAMED_PROLOG CALL FRAMED_EPILOG, "41 0e10 8602 47 0d06", false);
    run_framed_prolog();
    call_from(start + 13);
    the.bp = JUNK;
    expect_whole(function("0f05 c3", "", false) + 2);
}

TEST(a_deep_stack_is_whole_if_it_was_copied)
{
    call_through_methods(150);
    uint64_t address = enter_native_code();
    expect_whole(address);
    expect(address, 320, UNWIND_CUT, 10);
}

TEST(a_plt_entry_is_unwound_before_and_after_its_push)
{
    uint64_t entry =
        function("ff2500100000 6801000000 e900000000", "0f0b 7708 8000 3f1a 3b2a 3324 22", false);
    expect_whole(entry + 6);
    push(the.stale);
    expect_whole(entry + 11);
}

TEST(an_epilog_that_eh_frame_leaves_out_keeps_its_caller)
{
    const char *steps = "41 0e10 8602 43 0d06";
    uint64_t returning = function("55 4889e5 5d 488b07 c3", steps, false);
    uint64_t jumping = function("55 4889e5 5d ebb9", steps, false); /* to the one before */
    expect_whole(returning + 5);
    expect_whole(returning + 8);
    expect_whole(jumping + 5);
}

TEST(a_signal_frame_leads_to_the_interrupted_instruction)
{
    uint64_t interrupted = method(FRAMED_PROLOG FRAMED_EPILOG);
    uint64_t trampoline = function("90 0f05", "0f03 7710 06 1010 027708 1006 027700", true) + 1;
    push(the.sp);
    call_from(interrupted);
    push(the.bp);
    the.bp = JUNK;
    call_from(trampoline);
    expect_whole(method("c3"));
}

TEST(the_chain_goes_on_where_the_copy_ends)
{
    uint64_t leaf = method("c3");
    call_through_methods(20);
    expect(leaf, 64, UNWIND_CUT, the.depth - 1);
    expect_whole(leaf); /* which shows what calls libc's function */
    expect(leaf, 64, UNWIND_WHOLE, the.depth);
    call_through_methods(150);
    expect(leaf, 64, UNWIND_CUT, LONGEST_CHAIN);
}

TEST(the_chain_is_not_followed_where_it_skips_a_caller)
{
    push(the.stale);
    call_from(method("50 " CALL "4883c408 c3") + 6);
    call_through_methods(5);
    expect(method("c3"), 64, UNWIND_CUT, 6);
}

TEST(a_method_that_replaced_another_on_the_stack_keeps_its_caller)
{
    uint64_t replaced = method(FRAMED_PROLOG "488d7df8 be10000000 " CALL FRAMED_EPILOG);
    uint64_t replacing = method("488b4500 50 488bec " CALL "4883c420 5d c3");
    uint64_t callers_bp = the.bp;
    run_framed_prolog();
    push(replaced + 22);
    push(callers_bp);
    the.bp = the.sp;
    call_from(replacing + 13);
    call_through_methods(5);
    expect_whole(method("c3"));
    expect(method("c3"), 64, UNWIND_CUT, 6);
}

TEST(a_funclet_is_not_taken_for_a_link_of_the_chain)
{
    uint64_t parent = method(FRAMED_PROLOG CALL FRAMED_EPILOG "55 488b2f " CALL "5d c3");
    run_framed_prolog();
    call_from(parent + 13);
    push(the.bp);
    call_from(parent + 29);
    call_through_methods(5);
    expect_whole(method("c3"));
    expect(method("c3"), 64, UNWIND_CUT, 6);
}

TEST(reused_memory_is_read_again)
{
    uint64_t start = method("90 c3");
    expect_whole(start);
    put(start, "5b c3");
    push(the.stale);
    the.time_ns += 1000000000;
    expect_whole(start);
    put(start, "5b 5b c3");
    push(the.stale);
    assert_true(unwinder_add_mapping(the.unwinder, &(struct unwind_mapping){JIT_HEAP, 0x1000, 0, NULL}));
    expect_whole(start);
}

TEST(frame_pointers_alone_are_marked)
{
    uint64_t address = method(FRAMED_PROLOG FRAMED_EPILOG) + 8;
    run_framed_prolog();
    use_unwinder(UNWIND_X86_64, false);
    expect(address, SIZE_MAX, UNWIND_BY_FRAME_POINTERS, 3);
    use_unwinder(UNWIND_ARM64, true);
    expect(address, 0, UNWIND_BY_FRAME_POINTERS, 3);
    *slot(the.bp + 8) = JUNK;
    expect(address, 0, UNWIND_BY_FRAME_POINTERS, 0);
}

TEST(instructions_have_their_sizes)
{
    static const char *const instructions[] = {
        "66 2e 0f1f 8400 00000000",
        "48b8 0102030405060708",
        "66 c7 4424 08 0100",
        "f7 05 01020304 05060708",
        "f6 d8",
        "f0 48 0fb1 0c25 01020304",
        "66 0f3a0f c1 08",
        "66 0f3800 04c8",
        "c5f8 77",
        "c5fd 70 c0 1b",
        "c4e3 7d 18 c1 01",
        "62f1 7c48 11 4424 01",
        "62f3 7548 25 c2 96",
        "f3 0f1e fa",
        "0f84 01020304",
    };
    for (size_t i = 0; i < COUNT_OF(instructions); i++) {
        uint8_t code[X64_LONGEST_INSTRUCTION] = {0};
        size_t size = parse_hex(instructions[i], code);
        assert_int_equal(x64_decode((struct bytes){code, sizeof code}).size, size);
        assert_int_equal(x64_decode((struct bytes){code, size - 1}).action, X64_STOP);
    }
}

#define IN_PROCESS(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_PROCESS(a_leaf_without_a_frame_keeps_its_caller),
        IN_PROCESS(each_instruction_of_a_prolog_and_an_epilog_keeps_its_caller),
        IN_PROCESS(a_caller_without_a_frame_pointer_keeps_its_own_caller),
        IN_PROCESS(stubs_keep_their_callers),
        IN_PROCESS(a_switch_is_not_taken_for_a_tail_call),
        IN_PROCESS(a_frame_of_variable_size_is_left_by_its_pointer),
        IN_PROCESS(code_that_never_returns_is_unwound_by_its_prolog),
        IN_PROCESS(the_prolog_of_another_method_is_not_used),
        IN_PROCESS(a_word_that_follows_no_call_is_no_caller),
        IN_PROCESS(native_code_gives_back_the_frame_pointer),
        IN_PROCESS(a_blocked_thread_needs_no_frame_pointer),
        IN_PROCESS(a_deep_stack_is_whole_if_it_was_copied),
        IN_PROCESS(a_plt_entry_is_unwound_before_and_after_its_push),
        IN_PROCESS(an_epilog_that_eh_frame_leaves_out_keeps_its_caller),
        IN_PROCESS(a_signal_frame_leads_to_the_interrupted_instruction),
        IN_PROCESS(the_chain_goes_on_where_the_copy_ends),
        IN_PROCESS(the_chain_is_not_followed_where_it_skips_a_caller),
        IN_PROCESS(a_method_that_replaced_another_on_the_stack_keeps_its_caller),
        IN_PROCESS(a_funclet_is_not_taken_for_a_link_of_the_chain),
        IN_PROCESS(reused_memory_is_read_again),
        IN_PROCESS(frame_pointers_alone_are_marked),
        IN_PROCESS(instructions_have_their_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
