/* Which stack a wait gets in a storm of switches, when its own copy was dropped. */
#include "test.h"

#include "collect/freed_frames.h"
#include "collect/sampled_threads.h"

enum {
    PID = 100,
    US = 1000,
    BRIEF_NS = 80 * US,
    LENGTHY_NS = 15000 * US,
    RUN_NS = 20 * US,
    ROUND_NS = 25000 * US,
    BRIEF_CALLER = 0x1000,
    LENGTHY_CALLER = 0x2000,
};

static const struct stack_pointers POINTERS = {.stack = 0x7000, .instruction = 0x5000};

/* One thread, which always waits at the same place. */
struct storm {
    struct event_queue queue;
    struct sampler_output output;
    struct runtime_work work;
    struct sampled_threads threads;
    int64_t now;
};

static void take(struct storm *storm, struct perf_record record)
{
    record.pid = record.tid = PID;
    record.time = (uint64_t)storm->now;
    assert_true(sampled_threads_take(&storm->threads, &record, &(struct perf_ring){.kind = RING_SWITCHES}));
}

static void pass_time(struct storm *storm, int64_t ns)
{
    storm->now += ns;
    if (storm->now - storm->threads.round_start > ROUND_NS)
        assert_true(sampled_threads_end_round(&storm->threads, storm->threads.round_start + ROUND_NS));
}

static void run_and_wait(struct storm *storm, int64_t ns)
{
    pass_time(storm, RUN_NS);
    take(storm, (struct perf_record){.kind = PERF_KIND_SAMPLE,
                                     .sample.registers = {(const uint8_t *)&POINTERS, sizeof POINTERS}});
    take(storm, (struct perf_record){.kind = PERF_KIND_SWITCH, .switched.is_out = true});
    pass_time(storm, ns);
    take(storm, (struct perf_record){.kind = PERF_KIND_SWITCH});
}

/* As an earlier wait with a stack of its own does. */
static void lend(struct storm *storm, uint64_t caller, int64_t ns)
{
    struct logged_state wait = {.stack = intern_add(&storm->threads.log.stacks, &caller, sizeof caller)};
    uint64_t place = wait_place(PID, POINTERS);
    assert_true(lent_stacks_put(&storm->threads.lent, place, wait));
    assert_true(lent_stacks_put(&storm->threads.lent, wait_place_by_length(place, ns), wait));
}

static int64_t time_under(struct event_queue *queue, uint64_t caller)
{
    int64_t sum = 0;
    int64_t since = -1;
    for (const struct event *event; (event = event_queue_pop(queue, INT64_MAX));) {
        sum += since < 0 ? 0 : event->time - since;
        since = event->stack.count > 0 && raw_stack_address(&event->stack, 0) == caller ? event->time : -1;
    }
    return sum;
}

TEST(a_long_wait_borrows_from_a_long_one_wherever_a_round_ends)
{
    enum {
        LENGTHY_COUNT = 40
    };
    struct storm storm = {.output = {&storm.queue, PID, 0, {0}},
                          .threads = {.pid = PID, .work = &storm.work, .log.output = &storm.output}};
    take(&storm, (struct perf_record){.kind = PERF_KIND_FORK});
    take(&storm, (struct perf_record){.kind = PERF_KIND_SWITCH});
    lend(&storm, LENGTHY_CALLER, LENGTHY_NS);
    lend(&storm, BRIEF_CALLER, BRIEF_NS);
    for (int i = 0; i < LENGTHY_COUNT; i++) {
        for (int brief = 0; brief < 400 + 7 * i; brief++)
            run_and_wait(&storm, BRIEF_NS);
        run_and_wait(&storm, LENGTHY_NS);
    }
    assert_true(sampled_threads_end(&storm.threads, storm.now + RUN_NS, false));
    assert_int_equal(time_under(&storm.queue, LENGTHY_CALLER), (int64_t)LENGTHY_COUNT * LENGTHY_NS);
    sampled_threads_deinit(&storm.threads);
    runtime_work_deinit(&storm.work);
    buffer_deinit(&storm.output.payload);
    event_queue_deinit(&storm.queue);
}

static uint32_t frames_left(struct freed_frames *freed, unsigned flags, int64_t time)
{
    static const uint64_t stack[] = {BRIEF_CALLER, LENGTHY_CALLER};
    struct buffer payload = {0};
    encode_sampler_event(&stacked_switch_type, &(struct sampler_event){SWITCH_BLOCKED, flags, 0, PID},
                         &payload);
    struct event event = {
        .type = &stacked_switch_type,
        .time = time,
        .payload = buffer_bytes(&payload),
        .stack = raw_stack_over((struct bytes){(const uint8_t *)stack, sizeof stack}, sizeof *stack)};
    assert_true(freed_frames_cut(freed, &event));
    buffer_deinit(&payload);
    return event.stack.count;
}

TEST(only_stacks_of_another_time_are_left_out_around_an_unloaded_assembly)
{
    const int64_t second = 1000000000;
    struct freed_frames freed = {0};
    assert_int_equal(frames_left(&freed, SAMPLER_STACK_BORROWED, second), 2);
    freed_frames_add_all(&freed, 2 * second);
    assert_int_equal(frames_left(&freed, SAMPLER_STACK_BORROWED, 2 * second), 0);
    assert_int_equal(frames_left(&freed, SAMPLER_SUMMED, 2 * second), 0);
    assert_int_equal(frames_left(&freed, 0, 2 * second), 2);
    assert_int_equal(frames_left(&freed, SAMPLER_STACK_BORROWED, 3 * second), 2);
    freed_frames_deinit(&freed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_wait_borrows_from_a_long_one_wherever_a_round_ends),
        cmocka_unit_test(only_stacks_of_another_time_are_left_out_around_an_unloaded_assembly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
