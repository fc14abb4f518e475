#include "collect/trigger_rules.h"

#include "decode/clr_activity.h"
#include "decode/clr_costs.h"
#include "test.h"

enum {
    POOL_SAMPLE = 54,
    FOR_GC = 1,
    FOR_SAMPLER = 0,
};

static void start(struct trigger_rules *rules, struct trigger_choice choice)
{
    struct collect_plan plan = {.runtime = {.name = "any", .keywords = UINT64_MAX, .level = LEVEL_VERBOSE}};
    assert_true(trigger_rules_init(rules, &choice, &plan, &(struct error){0}));
}

/* Takes over the payload. */
static void see(struct trigger_rules *rules, int64_t ms, uint32_t id, uint64_t tid, struct buffer payload)
{
    struct event_type type = {.provider = PROVIDER_CLR, .id = id, .version = 1};
    struct event event = {.type = &type, .time = ms, .tid = tid, .payload = buffer_bytes(&payload)};
    assert_true(trigger_rules_see(rules, &event, &(struct trace_clock){.frequency = 1000}, 0));
    buffer_deinit(&payload);
}

static void add_thread(struct trigger_rules *rules, int64_t ms, uint32_t workers, uint32_t reason)
{
    struct buffer payload = {0};
    buffer_integer(&payload, 0, 8);
    buffer_integer(&payload, workers, 4);
    buffer_integer(&payload, reason, 4);
    see(rules, ms, CLR_POOL_ADJUSTMENT, 1, payload);
}

static void suspend(struct trigger_rules *rules, int64_t ms, uint64_t tid, uint32_t reason)
{
    struct buffer payload = {0};
    buffer_integer(&payload, reason, 4);
    see(rules, ms, CLR_SUSPEND_BEGIN, tid, payload);
}

static void a_stall_ends_with_an_idle_worker_or_with_progress(void **state)
{
    (void)state;
    struct trigger_rules rules;
    start(&rules, (struct trigger_choice){.stall_seconds = 2});
    add_thread(&rules, 1000, 10, ADJUSTED_FOR_STARVATION);
    add_thread(&rules, 2000, 11, ADJUSTED_FOR_STARVATION);
    see(&rules, 2500, CLR_WORKER_WAIT, 2, (struct buffer){0});
    add_thread(&rules, 3000, 12, ADJUSTED_FOR_STARVATION);
    see(&rules, 4000, POOL_SAMPLE, 2, (struct buffer){0});
    add_thread(&rules, 9000, 13, ADJUSTED_FOR_STARVATION);
    add_thread(&rules, 11000, 4, ADJUSTED_FOR_BLOCKING); /* it shrinks */
    assert_int_equal(rules.found[TRIGGER_STALL].kind, TRIGGER_NONE);
    add_thread(&rules, 14000, 5, ADJUSTED_FOR_STARVATION); /* late, as on a busy machine */
    assert_int_equal(rules.found[TRIGGER_STALL].duration_ns, 5500000000);
    trigger_rules_deinit(&rules);
}

static void only_a_suspension_for_the_gc_is_a_pause(void **state)
{
    (void)state;
    struct trigger_rules rules;
    start(&rules, (struct trigger_choice){.gc_pause_seconds = 0.25});
    suspend(&rules, 0, 1, FOR_SAMPLER);
    see(&rules, 900, CLR_RESTART_BEGIN, 1, (struct buffer){0});
    suspend(&rules, 1000, 2, FOR_GC);
    see(&rules, 1249, CLR_RESTART_BEGIN, 2, (struct buffer){0});
    assert_int_equal(rules.found[TRIGGER_GC_PAUSE].kind, TRIGGER_NONE);
    suspend(&rules, 2000, 2, FOR_GC);
    see(&rules, 2250, CLR_RESTART_BEGIN, 3, (struct buffer){0}); /* as a background GC does */
    assert_int_equal(rules.found[TRIGGER_GC_PAUSE].duration_ns, 250000000);
    trigger_rules_deinit(&rules);
}

static void a_type_matches_by_whole_names(void **state)
{
    (void)state;
    static const char *const types[] = {"System.Exception", "System.TimeoutException", "My.Outer+Inner",
                                        "Inner2"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct trigger_rules rules;
        start(&rules, (struct trigger_choice){.exception_types = "exception, Inner"});
        struct buffer payload = {0};
        text_to_utf16(&rules.converter, bytes_of(types[i]), &payload);
        buffer_integer(&payload, 0, 4);
        see(&rules, 1, CLR_EXCEPTION_THROWN, 1, payload);
        assert_string_equal(rules.found[TRIGGER_EXCEPTION].exception_type, i % 2 == 0 ? types[i] : "");
        trigger_rules_deinit(&rules);
    }
}

static void cpu_is_an_average_over_the_period(void **state)
{
    (void)state;
    struct trigger_rules rules;
    start(&rules, (struct trigger_choice){.cpu_percent = 100});
    double used = 0;
    int tick = 0;
    for (; rules.found[TRIGGER_CPU].kind == TRIGGER_NONE && tick < 1000; tick++) {
        used += tick < 10 || tick >= 400 ? 0.25 : 0; /* two processors: a short burst, and later for good */
        trigger_rules_see_cpu(&rules, (struct cpu_reading){tick / 8.0, used});
    }
    assert_in_range(tick, 400 + 20, 400 + 25);
    assert_int_equal(rules.found[TRIGGER_CPU].duration_ns, 5000000000);
    trigger_rules_deinit(&rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stall_ends_with_an_idle_worker_or_with_progress),
        cmocka_unit_test(only_a_suspension_for_the_gc_is_a_pause),
        cmocka_unit_test(a_type_matches_by_whole_names),
        cmocka_unit_test(cpu_is_an_average_over_the_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
