#include "api/profile.h"

#include "export/chromium.h"
#include "export/diff.h"
#include "export/firefox.h"
#include "export/folded.h"
#include "export/html.h"
#include "export/info.h"
#include "export/pprof.h"
#include "export/report.h"
#include "export/request_report.h"
#include "export/speedscope.h"
#include "export/sqlite.h"
#include "export/why_empty.h"
#include "model/compact_profile.h"
#include "model/stack_choice.h"
#include "trace/naming.h"
#include "trace/profiles.h"

static const struct format {
    jst_format id;
    bool needs_order;
    const char *name;
    const char *endings[4];
    bool (*write)(struct output *output, struct subject subject);
} formats[] = {
    {JST_FORMAT_FOLDED, false, "folded", {".folded", ".collapsed", ".txt"}, export_folded},
    {JST_FORMAT_PPROF, false, "pprof", {".pprof", ".pb.gz", ".pprof.gz"}, export_pprof},
    {JST_FORMAT_SQLITE, true, "sqlite", {".sqlite", ".sqlite3", ".db"}, export_sqlite},
    {JST_FORMAT_FIREFOX, true, "firefox", {".firefox.json"}, export_firefox},
    {JST_FORMAT_CHROMIUM, true, "chromium", {".chromium.json"}, export_chromium}, /* before ".json" */
    {JST_FORMAT_SPEEDSCOPE, true, "speedscope", {".speedscope", ".json"}, export_speedscope},
    {JST_FORMAT_HTML, true, "html", {".html", ".htm"}, export_html},
};

static const struct format *find_format(jst_format id)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].id == id)
            return &formats[i];
    return NULL;
}

jst_format jst_format_from_name(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (text_equal_folded(bytes_of(name), formats[i].name))
            return formats[i].id;
    return JST_FORMAT_NONE;
}

jst_format jst_format_from_path(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(formats); i++)
        for (const char *const *ending = formats[i].endings; *ending; ending++)
            if (text_ends_with(path, *ending))
                return formats[i].id;
    return JST_FORMAT_NONE;
}

bool jst_format_needs_order(jst_format format)
{
    const struct format *found = find_format(format);
    return found && found->needs_order;
}

/* A filter of threads takes a process only through what it selects of it. */
static bool choose_processes(struct process_choice *choice, const struct timeline *timeline,
                             const struct filter *filter)
{
    choice->count = filter_picks_threads(filter) ? 0 : timeline->processes.processes.count;
    choice->is_taken = allocate_zeroed(choice->count, sizeof *choice->is_taken);
    for (uint32_t i = 0; choice->is_taken && i < choice->count; i++)
        choice->is_taken[i] = filter_takes_process(filter, timeline, i);
    return choice->is_taken != NULL;
}

const char *jst_metric_get_name(jst_metric metric)
{
    const struct metric *found = metric_at((size_t)metric);
    return found ? found->info.name : NULL;
}

static const struct metric *choose_metric(const struct evidence *evidence, const jst_profile_options *options)
{
    const struct metric *wanted = metric_at((size_t)options->metric);
    if (!wanted || !options->fall_back || wanted->is_in(evidence))
        return wanted;
    return wall_metric.is_in(evidence) ? &wall_metric : cpu_metric.is_in(evidence) ? &cpu_metric : wanted;
}

static bool ask_for_threads(struct profile *profile, const struct trace *trace, const struct filter *filter,
                            const jst_profile_options *options, struct error *error)
{
    if (!profile->metric->is_of_thread_states)
        return error_set(error, ERROR_BAD_ARGUMENT, "explain needs the metric cpu, ready, blocked or wall");
    profile->follows_threads = profile->sums_up_runtime = true;
    profile->instant = INT64_MAX;
    if (!options->has_instant)
        return true;
    double seconds = options->instant_seconds;
    if (!(seconds >= 0 && seconds <= trace->overview.seconds))
        return error_set(error, ERROR_NOTHING_SELECTED, "%g s is outside the trace, which is %.3f s long",
                         seconds, trace->overview.seconds);
    profile->instant =
        min_i64(clock_ticks_at(&trace->recording.clock, seconds), trace->overview.end_ticks - 1);
    return span_contains(filter->span, profile->instant) ||
           error_set(error, ERROR_NOTHING_SELECTED, "%g s is outside the selected time", seconds);
}

static bool finish_threads(jst_profile *result, const struct stack_choice *stacks)
{
    struct thread_times *times = result->profile.times;
    if (!times)
        return true;
    thread_history_seal(&times->history);
    return stack_roles_update(&times->roles) &&
           (!result->profile.narrowed_by || stack_test_init(&result->kept_stacks, &result->stacks, stacks));
}

static bool finish_requests(struct profile *profile, const struct stack_choice *stacks)
{
    if (!profile->request_choice.by_route)
        return true;
    struct stack_test test = {0};
    bool ok = (!profile->narrowed_by || stack_test_init(&test, profile->stacks, stacks)) &&
              request_table_sum_up(profile->requests, profile->narrowed_by ? &test : NULL);
    stack_test_deinit(&test);
    return ok;
}

bool api_build_profile(jst_profile *result, struct trace *trace, const jst_profile_options *given,
                       struct error *error)
{
    jst_profile_options options;
    struct filter_choice choice;
    struct filter filter;
    if (!api_read_options(&options, sizeof options, given, error) || !trace_need_timeline(trace, error) ||
        !api_read_filter(options.filter, &choice, error) ||
        !trace_make_filter(trace, &choice, &filter, error))
        return false;
    const struct metric *metric = choose_metric(&trace->evidence, &options);
    if (!metric)
        return error_set(error, ERROR_BAD_ARGUMENT, "unknown metric %d", (int)options.metric);
    if (options.selector_count > 0 && !metric->info.takes_selectors)
        return error_set(error, ERROR_BAD_ARGUMENT, "selectors need JST_METRIC_EVENTS");
    result->trace = trace;
    result->stacks.timeline = &trace->timeline;
    result->profile.stacks = &result->stacks;
    result->profile.metric = &metric->info;
    result->profile.keeps_order = options.keep_order;
    result->stacks.keeps_offsets = options.il_offsets || options.lines;
    result->profile.is_async = options.async;
    result->profile.request_choice =
        (struct request_choice){options.requests, options.request_count, options.by_request};
    result->profile.lists_kinds = options.list_kinds;
    result->profile.sums_up_runtime = options.list_kinds;
    if (options.explain && !ask_for_threads(&result->profile, trace, &filter, &options, error))
        return false;
    struct selector_list events = {0};
    bool ok = selector_list_parse(&events, options.selectors, options.selector_count, error) &&
              trace_fill_profiles(trace, &result->profile, 1, &filter, &events, error) &&
              trace_warn_of_unmatched_selectors(trace, &events) &&
              choose_processes(&result->processes, &trace->timeline, &filter);
    selector_list_deinit(&events);
    result->profile.takes_process = result->processes.count > 0 ? result->processes.is_taken : NULL;
    result->wanted = (struct frame_details){options.by_version, options.il_offsets, options.lines};
    struct stack_choice stacks = {options.focus, options.focus_count, options.exclude, options.exclude_count,
                                  options.my_code};
    return ok &&
           trace_name_profile(trace, &result->profile, result->wanted, options.il_maps, options.il_map_count,
                              error) &&
           profile_narrow(&result->profile, &stacks) && finish_threads(result, &stacks) &&
           finish_requests(&result->profile, &stacks);
}

jst_error *jst_profile_create(jst_trace *trace, const jst_profile_options *options, jst_profile **profile)
{
    API_REQUIRE(profile);
    *profile = NULL;
    API_REQUIRE(trace);
    struct error error = {0};
    *profile = calloc(1, sizeof **profile);
    bool ok = *profile && api_build_profile(*profile, &trace->state, options, &error);
    if (!ok) {
        jst_profile_destroy(*profile);
        *profile = NULL;
    }
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

void jst_profile_destroy(jst_profile *profile)
{
    if (!profile)
        return;
    profile_deinit(&profile->profile);
    stack_table_deinit(&profile->stacks);
    stack_test_deinit(&profile->kept_stacks);
    free(profile->processes.is_taken);
    free(profile);
}

static bool is_of_kept_stack(const void *test, const struct state_span *wait)
{
    return stack_test_keeps(test, wait->node);
}

struct findings_options api_findings_options(const jst_profile *profile)
{
    return (struct findings_options){
        .processes = profile->processes,
        .waits = {profile->profile.narrowed_by ? is_of_kept_stack : NULL, &profile->kept_stacks},
        .names_callers = !profile->profile.is_only_user_code,
    };
}

jst_error *jst_profile_write_report(const jst_profile *profile, const jst_report_options *options,
                                    const char *path)
{
    API_REQUIRE(profile);
    API_REQUIRE(path);
    struct error error = {0};
    jst_report_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    if (known.tree && known.method)
        return api_result(error_set(&error, ERROR_BAD_ARGUMENT, "a tree cannot go with a method"), &error);
    bool by_request = profile->profile.request_choice.by_route;
    if (by_request && (known.tree || known.method))
        return api_result(
            error_set(&error, ERROR_BAD_ARGUMENT, "a report by request has no tree and no method"), &error);
    struct report_options report = {
        .limit = known.limit ? known.limit : SIZE_MAX,
        .method = known.method,
        .shows_callers = known.callers,
        .shows_callees = known.callees,
        .by_total = known.inclusive,
        .is_raw = known.raw,
        .as_json = known.json,
        .as_tree = known.tree,
        .style = {known.columns, known.full_names},
    };
    struct findings_options findings = api_findings_options(profile);
    findings.style = report.style;
    findings.names_callers &= !known.tree && !known.inclusive;
    report.findings = profile->profile.times && !known.method ? &findings : NULL;
    struct output output;
    bool ok = trace_open_output(profile->trace, &output, path, &error) &&
              (by_request ? write_request_report(&output.pending, subject_of(profile), &report)
                          : write_report(&output.pending, subject_of(profile), &report, &error));
    return api_finish_output(&output, ok, &error);
}

bool api_read_scale(jst_scale given, enum diff_scale *scale, struct error *error)
{
    static const enum diff_scale scales[] = {[JST_SCALE_TOTAL] = SCALE_TO_TOTAL,
                                             [JST_SCALE_SECONDS] = SCALE_TO_SECONDS,
                                             [JST_SCALE_NONE] = SCALE_NONE};
    if ((size_t)given >= COUNT_OF(scales))
        return error_set(error, ERROR_BAD_ARGUMENT, "unknown scale %d", (int)given);
    *scale = scales[given];
    return true;
}

bool api_open_output_beside(const struct trace *trace, const struct trace *base, struct output *output,
                            const char *path, struct error *error)
{
    VECTOR(struct file_identity) inputs = {0};
    const struct trace *traces[] = {trace, base};
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        for (size_t k = 0; ok && k < traces[i]->inputs.count; k++)
            ok = vector_push(&inputs, traces[i]->inputs.items[k]);
    struct output_guard guard = {.inputs = inputs.items, .input_count = inputs.count, .force = trace->force};
    ok = ok && output_open(output, path, guard, error);
    vector_free(&inputs);
    return ok;
}

jst_error *jst_profile_write_diff(const jst_profile *profile, const jst_profile *base,
                                  const jst_diff_options *options, const char *path)
{
    API_REQUIRE(profile);
    API_REQUIRE(base);
    API_REQUIRE(path);
    struct error error = {0};
    jst_diff_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct diff_options diff = {
        .limit = known.limit ? known.limit : SIZE_MAX,
        .by_total = known.inclusive,
        .is_raw = known.raw,
        .as_json = known.json,
        .style = {known.columns, known.full_names},
    };
    struct output output = {.descriptor = NO_FILE};
    bool ok = api_read_scale(known.scale, &diff.scale, &error) &&
              api_open_output_beside(profile->trace, base->trace, &output, path, &error) &&
              write_diff(&output.pending, subject_of(profile), subject_of(base), &diff, &error);
    return api_finish_output(&output, ok, &error);
}

jst_error *jst_profile_write_info(const jst_profile *profile, const jst_info_options *options,
                                  const char *path)
{
    API_REQUIRE(profile);
    API_REQUIRE(path);
    struct error error = {0};
    jst_info_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct output output;
    bool ok = trace_open_output(profile->trace, &output, path, &error) &&
              write_info(&output.pending, subject_of(profile), profile->processes, known.json);
    return api_finish_output(&output, ok, &error);
}

static bool write_export(const struct format *format, struct output *output, struct subject subject)
{
    /* Otherwise its table has frames that no row has, and that the filters are to leave out. */
    if (!subject.profile->narrowed_by && !subject.profile->follows_threads && !subject.profile->is_async)
        return format->write(output, subject);
    struct compact_profile copy;
    bool ok = compact_profile_init(&copy, subject.profile) &&
              format->write(output, (struct subject){subject.overview, &copy.profile});
    compact_profile_deinit(&copy);
    return ok;
}

jst_error *jst_profile_export(const jst_profile *profile, jst_format format, const char *path)
{
    API_REQUIRE(profile);
    API_REQUIRE(path);
    struct error error = {0};
    const struct format *found = find_format(format);
    if (!found)
        return api_result(error_set(&error, ERROR_BAD_ARGUMENT, "unknown format %d", (int)format), &error);
    if (found->needs_order && !profile->profile.keeps_order)
        return api_result(
            error_set(&error, ERROR_BAD_ARGUMENT, "%s needs a profile made with keep_order", found->name),
            &error);
    if (profile->profile.weight == 0)
        return api_result(error_set(&error, ERROR_NOTHING_SELECTED, "nothing to write: %s",
                                    why_empty(subject_of(profile)).text),
                          &error);
    struct output output;
    bool ok = trace_open_output(profile->trace, &output, path, &error) &&
              write_export(found, &output, subject_of(profile));
    return api_finish_output(&output, ok, &error);
}
