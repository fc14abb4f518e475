#include "model/wait_groups.h"
#include "test.h"

enum {
    LIMIT = 256,
    PROCESSES = 2,
    THREADS = 40,
    NODES = 20,
    WAITS = 20000,
};

struct schedule {
    struct stack_table stacks;
    struct wait_groups groups;
    uint64_t ns[PROCESSES][NODES];
    uint64_t counts[PROCESSES][NODES];
};

static void add_wait(struct schedule *schedule, struct state_span wait)
{
    uint64_t ns = (uint64_t)(wait.end - wait.start);
    assert_true(wait_groups_add(&schedule->groups, &schedule->stacks, &wait, ns));
    schedule->ns[wait.thread % PROCESSES][wait.node] += ns;
    schedule->counts[wait.thread % PROCESSES][wait.node]++;
}

/* The first waits are a long one, and a short one that never ends. */
static void fill(struct schedule *schedule, uint32_t threads, uint32_t nodes)
{
    *schedule = (struct schedule){.groups.limit = LIMIT};
    for (uint32_t i = 0; i < THREADS; i++)
        assert_true(vector_push(&schedule->stacks.threads, (struct stack_thread){.process = i % PROCESSES}));
    uint64_t seed = 1;
    for (int i = 0; i < WAITS; i++) {
        int64_t length = i == 0 ? 1000000000 : i == 1 ? 1 : 1 + random_below(&seed, 1000);
        struct state_span wait = state_span_of(random_below(&seed, threads), STATE_BLOCKED, i, i + length);
        wait.node = random_below(&seed, nodes);
        wait.waker = random_below(&seed, 1000000);
        wait.is_unfinished = i == 1;
        add_wait(schedule, wait);
    }
}

static void check_sums_and_free(struct schedule *schedule)
{
    assert_in_range(schedule->groups.all.count, 1, LIMIT);
    size_t kept_whole = 0;
    for (size_t i = 0; i < schedule->groups.all.count; i++) {
        const struct wait_group *group = &schedule->groups.all.items[i];
        schedule->ns[group->longest.thread % PROCESSES][group->longest.node] -= group->ns;
        schedule->counts[group->longest.thread % PROCESSES][group->longest.node] -= group->count;
        kept_whole += group->longest.start <= 1 && group->count == 1;
    }
    assert_int_equal(kept_whole, 2);
    static const uint64_t zeros[PROCESSES][NODES];
    assert_memory_equal(schedule->ns, zeros, sizeof zeros);
    assert_memory_equal(schedule->counts, zeros, sizeof zeros);
    wait_groups_deinit(&schedule->groups);
    vector_free(&schedule->stacks.threads);
}

TEST(many_wakers_leave_the_threads_apart)
{
    struct schedule schedule;
    fill(&schedule, 10, 10);
    assert_false(schedule.groups.has_merged_threads);
    check_sums_and_free(&schedule);
}

TEST(each_of_many_threads_keeps_a_group_of_its_own)
{
    struct schedule schedule;
    fill(&schedule, THREADS, NODES);
    assert_true(schedule.groups.has_merged_threads);
    uint64_t threads = 0;
    for (size_t i = 0; i < schedule.groups.all.count; i++)
        if (!schedule.groups.all.items[i].has_other_threads)
            threads |= UINT64_C(1) << schedule.groups.all.items[i].longest.thread;
    assert_int_equal(threads, (UINT64_C(1) << THREADS) - 1);
    check_sums_and_free(&schedule);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_wakers_leave_the_threads_apart),
        cmocka_unit_test(each_of_many_threads_keeps_a_group_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
