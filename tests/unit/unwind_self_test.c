/* The unwinder on this very process and its real libraries, against glibc's backtrace. */
#include "test.h"
#include "unwind/unwinder.h"

#if defined __linux__ && defined __x86_64__ && defined __GLIBC__
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

static int memory;
static ucontext_t stopped;
static uint8_t copy[UNWIND_STACK_COPY_SIZE];
static size_t copy_size;
static void *truth[128];
static size_t truth_count;

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    return (size_t)max_i64(pread(memory, buffer, size, (off_t)address), 0);
}

static void take_sample(int signal_number)
{
    (void)signal_number;
    getcontext(&stopped);
    copy_size = read_memory(NULL, (uint64_t)stopped.uc_mcontext.gregs[REG_RSP], copy, sizeof copy);
    truth_count = (size_t)backtrace(truth, COUNT_OF(truth));
}

static int compare_and_raise(const void *a, const void *b)
{
    raise(SIGUSR1);
    return memcmp(a, b, 1);
}

static void add_mappings(struct unwinder *unwinder)
{
    char line[4200];
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    while (fgets(line, sizeof line, maps)) {
        char *at;
        line[strcspn(line, "\n")] = 0;
        uint64_t start = strtoull(line, &at, 16);
        uint64_t end = strtoull(at + 1, &at, 16);
        struct unwind_mapping mapping = {start, end - start, strtoull(at + 6, NULL, 16), strchr(line, '/')};
        assert_true(at[3] != 'x' || unwinder_add_mapping(unwinder, &mapping));
    }
    fclose(maps);
}

static void expect_the_truth(struct unwind_target target)
{
    const greg_t *kept = stopped.uc_mcontext.gregs;
    greg_t registers[17] = {[1] = kept[REG_RBX],  [6] = kept[REG_RBP], kept[REG_RSP], kept[REG_RIP],
                            [13] = kept[REG_R12], kept[REG_R13],       kept[REG_R14], kept[REG_R15]};
    struct unwinder *unwinder = unwinder_create(&target);
    add_mappings(unwinder);
    struct unwind_sample sample = {.register_mask = unwind_register_mask(UNWIND_X86_64),
                                   .registers = {(const uint8_t *)registers, sizeof registers},
                                   .stack = {copy, copy_size}};
    struct unwound_stack stack = unwinder_unwind(unwinder, &sample);
    assert_int_equal(stack.outcome, UNWIND_WHOLE);
    assert_in_range(truth_count, stack.count, stack.count + 1); /* a sanitizer wraps backtrace */
    for (size_t i = 1; i < stack.count; i++)
        assert_int_equal(stack.addresses[stack.count - i], (uintptr_t)truth[truth_count - i]);
    unwinder_destroy(unwinder);
}

TEST(a_stack_goes_through_a_signal_and_libc_to_its_start)
{
    char letters[] = "ba";
    memory = open("/proc/self/mem", O_RDONLY);
    if (memory < 0)
        skip();
    backtrace(truth, 1); /* its first call loads a library */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = take_sample}, NULL);
    qsort(letters, 2, 1, compare_and_raise);
    expect_the_truth((struct unwind_target){UNWIND_X86_64, read_memory, NULL});
    expect_the_truth((struct unwind_target){UNWIND_X86_64, NULL, NULL});
    close(memory);
}
#else
TEST(a_stack_goes_through_a_signal_and_libc_to_its_start)
{
    skip();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stack_goes_through_a_signal_and_libc_to_its_start)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
