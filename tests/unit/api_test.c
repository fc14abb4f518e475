#include "jitstack.h"
#include "test.h"

#include <stdio.h>
#include <string.h>

#define DEMO_TRACE SOURCE_FOLDER "/tests/fixtures/killed.nettrace.xz"

static const char *const demo[] = {DEMO_TRACE};

static void assert_fails(jst_error *error, jst_error_code code)
{
    assert_non_null(error);
    assert_int_equal(jst_error_get_code(error), code);
    jst_error_destroy(error);
}

TEST(a_killed_trace_opens_with_a_warning)
{
    jst_trace *trace;
    assert_null(jst_trace_open(demo, 1, NULL, &trace));
    assert_false(jst_trace_is_complete(trace));
    assert_non_null(jst_trace_get_warning(trace, 0));
    assert_null(jst_trace_get_warning(trace, 1));
    jst_trace_close(trace);
}

TEST(a_failure_gives_no_handle)
{
    jst_trace *trace;
    assert_fails(jst_trace_open((const char *[]){DEMO_TRACE ".absent"}, 1, NULL, &trace), JST_ERROR_IO);
    assert_null(trace);
}

TEST(options_of_older_and_newer_callers_are_understood)
{
    jst_trace *trace;
    jst_open_options older = {.size = sizeof(size_t), .perf_map_count = 99};
    assert_null(jst_trace_open(demo, 1, &older, &trace));
    jst_trace_close(trace);

    struct {
        jst_open_options known;
        size_t later;
    } newer = {{.size = sizeof newer}, 0};
    assert_null(jst_trace_open(demo, 1, &newer.known, &trace));
    jst_trace_close(trace);
    newer.later = 1;
    assert_fails(jst_trace_open(demo, 1, &newer.known, &trace), JST_ERROR_UNSUPPORTED);
    assert_fails(jst_trace_open(demo, 1, &(jst_open_options){0}, &trace), JST_ERROR_BAD_ARGUMENT);
    assert_fails(jst_trace_open(demo, 1, &(jst_open_options){.size = SIZE_MAX - 7}, &trace),
                 JST_ERROR_BAD_ARGUMENT);
}

TEST(an_ordered_format_needs_an_ordered_profile)
{
    jst_trace *trace;
    jst_profile *profile;
    assert_null(jst_trace_open(demo, 1, NULL, &trace));
    assert_null(jst_profile_create(trace, NULL, &profile));
    assert_fails(jst_profile_export(profile, JST_FORMAT_SPEEDSCOPE, "-"), JST_ERROR_BAD_ARGUMENT);
    jst_profile_destroy(profile);
    jst_trace_close(trace);
}

TEST(errors_and_damage_have_a_file_and_an_offset)
{
    jst_trace *trace;
    jst_error *error = jst_trace_open((const char *[]){SOURCE_FOLDER "/LICENSE"}, 1, NULL, &trace);
    assert_string_equal(jst_error_get_file(error), SOURCE_FOLDER "/LICENSE");
    assert_int_equal(jst_error_get_offset(error), 0);
    assert_fails(error, JST_ERROR_NOT_A_TRACE);

    assert_null(jst_trace_open(demo, 1, NULL, &trace));
    assert_int_equal(jst_trace_get_file(trace, 0)->damage_offset, jst_trace_get_file(trace, 0)->bytes);
    assert_null(jst_trace_get_file(trace, 1));
    jst_trace_close(trace);
}

static bool count_down(void *context, const jst_progress *progress)
{
    assert_true(progress->done > 0 && progress->done <= progress->total);
    return progress->activity != JST_ACTIVITY_READING || --*(int *)context != 0;
}

static bool refuse_unpacking(void *context, const jst_progress *progress)
{
    (void)context;
    assert_int_equal(progress->activity, JST_ACTIVITY_UNPACKING);
    return false;
}

TEST(unpacking_can_be_cancelled)
{
    jst_open_options options = {.size = sizeof options, .progress = refuse_unpacking};
    jst_trace *trace;
    assert_fails(jst_trace_open(demo, 1, &options, &trace), JST_ERROR_CANCELLED);
}

TEST(cancelled_work_can_be_done_again)
{
    int calls = 2;
    jst_open_options options = {
        .size = sizeof options, .no_symbols = true, .progress = count_down, .context = &calls};
    jst_trace *trace;
    jst_profile *profile;
    assert_null(jst_trace_open(demo, 1, &options, &trace));
    assert_fails(jst_profile_create(trace, NULL, &profile), JST_ERROR_CANCELLED);
    assert_null(jst_profile_create(trace, NULL, &profile));
    jst_profile_destroy(profile);
    jst_trace_close(trace);
}

struct findings {
    jst_trace *trace;
    uint64_t cost;
    uint64_t count;
    double seconds;
};

static bool check_stack(void *context, const jst_stack *stack)
{
    struct findings *findings = context;
    const jst_frame *leaf = stack->frames[0];
    const jst_frame *found;
    jst_place place = {.size = sizeof place,
                       .pid = stack->pid,
                       .address = leaf->code_start,
                       .seconds = jst_trace_get_seconds(findings->trace)};
    assert_null(jst_trace_resolve(findings->trace, &place, &found));
    assert_string_equal(found->method, leaf->method);
    findings->cost += stack->cost;
    return true;
}

static bool count_sample(void *context, const jst_event *event)
{
    struct findings *findings = context;
    assert_true(event->seconds >= findings->seconds);
    const jst_frame *root = event->frames[event->frame_count - 1];
    assert_true(root->grade <= JST_GRADE_INFERRED && root->code_start > 0 && root->il_offset == -1);
    assert_ptr_equal(strstr(root->name, root->module ? root->module : "ManagedModule!"), root->name);
    assert_non_null(strstr(jst_event_get_json(event), "\"fields\":{\"Type\""));
    findings->seconds = event->seconds;
    findings->count++;
    return true;
}

TEST(stacks_addresses_and_events_tell_one_story)
{
    struct findings findings = {0};
    jst_profile *profile;
    const char *sampler = "Microsoft-DotNETCore-SampleProfiler";
    jst_events_options samples = {
        .size = sizeof samples, .selectors = &sampler, .selector_count = 1, .stacks = true};
    assert_null(jst_trace_open(demo, 1, NULL, &findings.trace));
    assert_null(jst_profile_create(findings.trace, NULL, &profile));
    assert_null(jst_profile_walk_stacks(profile, check_stack, &findings));
    assert_null(jst_trace_walk_events(findings.trace, &samples, count_sample, &findings));
    assert_true(findings.cost > 1000);
    assert_int_equal(findings.cost, jst_profile_get_total(profile));
    assert_int_equal(findings.count, findings.cost);
    jst_profile_destroy(profile);
    jst_trace_close(findings.trace);
}

TEST(a_diff_does_not_overwrite_its_base)
{
    const char *copy = "api_test_base.nettrace";
    jst_trace *traces[2];
    jst_profile *profiles[2];
    assert_null(jst_trace_open(demo, 1, NULL, &traces[0]));
    assert_null(jst_trace_merge(traces[0], NULL, copy, NULL));
    assert_null(jst_trace_open(&copy, 1, NULL, &traces[1]));
    for (int i = 0; i < 2; i++)
        assert_null(jst_profile_create(traces[i], NULL, &profiles[i]));
    jst_error *error = jst_profile_write_diff(profiles[0], profiles[1], NULL, copy);
    for (int i = 0; i < 2; i++) {
        jst_profile_destroy(profiles[i]);
        jst_trace_close(traces[i]);
    }
    assert_int_equal(remove(copy), 0);
    assert_fails(error, JST_ERROR_IO);
}

static bool take_first(void *context, const jst_method *method)
{
    *(uint64_t *)context = method->total;
    return false;
}

TEST(methods_are_ranked_as_the_options_say)
{
    jst_trace *trace;
    jst_profile *profile;
    uint64_t totals[2];
    assert_null(jst_trace_open(demo, 1, NULL, &trace));
    assert_null(jst_profile_create(trace, NULL, &profile));
    for (int i = 0; i < 2; i++) {
        jst_methods_options options = {.size = sizeof options, .inclusive = i};
        assert_null(jst_profile_walk_methods(profile, &options, take_first, &totals[i]));
    }
    assert_true(totals[0] < totals[1]);
    jst_profile_destroy(profile);
    jst_trace_close(trace);
}

TEST(a_missing_argument_is_an_error)
{
    jst_trace *trace;
    jst_profile *profile;
    jst_profile *unmade;
    const jst_frame *frame;
    assert_null(jst_trace_open(demo, 1, NULL, &trace));
    assert_null(jst_profile_create(trace, NULL, &profile));
    jst_error *errors[] = {
        jst_trace_open(demo, 1, NULL, NULL),
        jst_trace_resolve(trace, NULL, &frame),
        jst_trace_walk_events(trace, NULL, NULL, NULL),
        jst_trace_write_events(trace, NULL, NULL, NULL),
        jst_trace_write_modules(NULL, NULL, "-"),
        jst_trace_repair(NULL, NULL, NULL, NULL),
        jst_trace_merge(trace, NULL, NULL, NULL),
        jst_trace_trim(trace, NULL, NULL, NULL),
        jst_profile_create(NULL, NULL, &unmade),
        jst_profile_walk_stacks(profile, NULL, NULL),
        jst_profile_walk_methods(NULL, NULL, take_first, NULL),
        jst_profile_write_report(profile, NULL, NULL),
        jst_profile_write_diff(profile, NULL, NULL, "-"),
        jst_profile_write_info(NULL, NULL, "-"),
        jst_profile_export(profile, JST_FORMAT_FOLDED, NULL),
        jst_profile_open_page(NULL, NULL),
        jst_make_symbols(NULL, NULL, NULL),
        jst_write_wpr_profile(NULL),
    };
    for (size_t i = 0; i < sizeof errors / sizeof(jst_error *); i++)
        assert_fails(errors[i], JST_ERROR_BAD_ARGUMENT);
    assert_null(unmade);
    assert_int_equal(jst_error_get_code(NULL), JST_ERROR_NONE);
    assert_int_equal(jst_format_from_path(NULL), JST_FORMAT_NONE);
    jst_profile_destroy(profile);
    jst_trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_trace_opens_with_a_warning),
        cmocka_unit_test(a_failure_gives_no_handle),
        cmocka_unit_test(options_of_older_and_newer_callers_are_understood),
        cmocka_unit_test(an_ordered_format_needs_an_ordered_profile),
        cmocka_unit_test(errors_and_damage_have_a_file_and_an_offset),
        cmocka_unit_test(cancelled_work_can_be_done_again),
        cmocka_unit_test(unpacking_can_be_cancelled),
        cmocka_unit_test(stacks_addresses_and_events_tell_one_story),
        cmocka_unit_test(a_diff_does_not_overwrite_its_base),
        cmocka_unit_test(methods_are_ranked_as_the_options_say),
        cmocka_unit_test(a_missing_argument_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
