#include "api/profile.h"
#include "base/escape.h"
#include "export/html.h"
#include "export/why_empty.h"
#include "metrics/metric.h"
#include "os/browser.h"
#include "os/folder.h"

/* In the order of the page's tabs. The last two repeat others, so they are there only when asked for. */
static const jst_metric shown_metrics[] = {
    JST_METRIC_CPU,     JST_METRIC_READY,       JST_METRIC_BLOCKED,    JST_METRIC_WALL,
    JST_METRIC_AWAITS,  JST_METRIC_ALLOCATIONS, JST_METRIC_EXCEPTIONS, JST_METRIC_CONTENTION,
    JST_METRIC_SAMPLES, JST_METRIC_TIME,        JST_METRIC_EVENTS};

enum {
    MOST_METRICS = COUNT_OF(shown_metrics),
    MOST_PROFILES = 2 * MOST_METRICS + 1,
};

struct made_profile {
    jst_profile *profile;
    uint32_t *excerpt_by_frame;
};

/* The profiles of a page. Each is made as it would be for a report, so that the two cannot differ. */
struct page_maker {
    jst_trace *trace;
    jst_page_options options;
    jst_profile_options wanted;
    jst_profile_options wanted_of_base;
    struct made_profile made[MOST_PROFILES];
    size_t made_count;
    struct page_metric metrics[MOST_METRICS];
    struct source_excerpts excerpts;
    struct page_content content;
    struct error error;
};

static void page_maker_deinit(struct page_maker *maker)
{
    for (size_t i = 0; i < maker->made_count; i++) {
        jst_profile_destroy(maker->made[i].profile);
        free(maker->made[i].excerpt_by_frame);
    }
    source_excerpts_deinit(&maker->excerpts);
}

static bool read_options(struct page_maker *maker, const jst_page_options *given)
{
    jst_page_options *options = &maker->options;
    if (!api_read_options(options, sizeof *options, given, &maker->error) ||
        !api_read_options(&maker->wanted, sizeof maker->wanted, options->profile, &maker->error) ||
        !api_read_options(&maker->wanted_of_base, sizeof maker->wanted_of_base,
                          options->base_profile ? options->base_profile : options->profile, &maker->error))
        return false;
    if (!metric_at((size_t)maker->wanted.metric))
        return error_set(&maker->error, ERROR_BAD_ARGUMENT, "unknown metric %d", (int)maker->wanted.metric);
    for (size_t i = 0; i < options->source_map_count; i++)
        if (!strchr(options->source_maps[i], '='))
            return error_set(&maker->error, ERROR_BAD_ARGUMENT,
                             "a source map has the form FROM=TO, not \"%s\"",
                             printable(options->source_maps[i]).text);
    return api_read_scale(options->scale, &maker->content.scale, &maker->error);
}

static jst_profile_options options_for(jst_profile_options options, jst_metric metric)
{
    options.size = sizeof options;
    options.metric = metric;
    options.selector_count = metric == JST_METRIC_EVENTS ? options.selector_count : 0;
    options.keep_order = options.fall_back = options.explain = options.has_instant = false;
    options.list_kinds = options.by_request = false;
    return options;
}

static bool make_part(struct page_maker *maker, jst_trace *trace, const jst_profile_options *options,
                      struct page_part *part)
{
    struct made_profile *made = &maker->made[maker->made_count++];
    struct source_options sources = {maker->options.source_maps, maker->options.source_map_count, false};
    made->profile = calloc(1, sizeof *made->profile);
    bool ok = made->profile && api_build_profile(made->profile, &trace->state, options, &maker->error) &&
              (!options->lines || trace != maker->trace ||
               source_excerpts_add(&maker->excerpts, &trace->state, &made->profile->stacks, &sources,
                                   &made->excerpt_by_frame, &maker->error));
    if (ok)
        *part = (struct page_part){subject_of(made->profile), made->excerpt_by_frame};
    return trace_end_work(&trace->state, ok, &maker->error);
}

static bool make_main_part(struct page_maker *maker)
{
    jst_profile_options options = options_for(maker->wanted, JST_METRIC_CPU);
    options.keep_order = options.fall_back = options.explain = true;
    if (!make_part(maker, maker->trace, &options, &maker->content.main))
        return false;
    maker->content.findings = api_findings_options(maker->made[0].profile);
    return true;
}

static bool refuse_empty(struct page_maker *maker, const char *what, struct subject subject)
{
    return error_set(&maker->error, ERROR_NOTHING_SELECTED, "%s: %s", what, why_empty(subject).text);
}

static bool add_base(struct page_maker *maker, jst_metric id, bool is_required, struct page_part *base)
{
    jst_trace *trace = maker->options.base;
    if (!trace || (!is_required && !metric_at((size_t)id)->is_in(&trace->state.evidence)))
        return true;
    jst_profile_options options = options_for(maker->wanted_of_base, id);
    if (!make_part(maker, trace, &options, base))
        return false;
    if (base->subject.profile->weight > 0)
        return true;
    if (is_required)
        return refuse_empty(maker, "nothing to compare in the base", base->subject);
    *base = (struct page_part){0};
    return true;
}

static bool add_metric(struct page_maker *maker, jst_metric id)
{
    struct page_content *content = &maker->content;
    const struct metric *metric = metric_at((size_t)id);
    bool is_required = maker->options.opens_with_metric && id == maker->wanted.metric;
    if (!is_required &&
        (id == JST_METRIC_TIME || id == JST_METRIC_EVENTS || !metric->is_in(&maker->trace->state.evidence)))
        return true;
    struct page_metric added = {.now = content->main};
    jst_profile_options options = options_for(maker->wanted, id);
    options.keep_order = id != JST_METRIC_WALL; /* the viewer adds up its three parts */
    if (content->main.subject.profile->metric != &metric->info &&
        !make_part(maker, maker->trace, &options, &added.now))
        return false;
    if (added.now.subject.profile->weight == 0)
        return !is_required || refuse_empty(maker, "nothing to write", added.now.subject);
    if (!add_base(maker, id, is_required, &added.base))
        return false;
    maker->metrics[content->metric_count++] = added;
    return true;
}

/* How well the metric suits the page's opening. */
static int rank_of(const struct page_maker *maker, const struct page_metric *metric)
{
    const struct metric_info *info = metric->now.subject.profile->metric;
    if (maker->options.opens_with_metric)
        return info == &metric_at((size_t)maker->wanted.metric)->info;
    if (metric->base.subject.profile)
        return info == &samples_metric.info ? 5
               : info == &wall_metric.info  ? 4
                                            : 3; /* as a report compares */
    return info == &cpu_metric.info ? 2 : info == &wall_metric.info;
}

/* A shutdown or a crash is worth a page even without a stack. */
static bool has_telling_exits(const struct page_maker *maker)
{
    struct process_choice choice = maker->content.findings.processes;
    const struct profile *main = maker->content.main.subject.profile;
    size_t count = 0;
    bool has_death = false;
    for (uint32_t i = 0; i < choice.count; i++) {
        const struct process *process = timeline_process(main->stacks->timeline, i);
        int64_t exit = process->exit_time;
        has_death |= choice.is_taken[i] && process->ending == RUN_DIED;
        count += choice.is_taken[i] && exit != INT64_MAX && span_contains(main->span, exit);
    }
    return (count > 1 || has_death) && !main->narrowed_by;
}

static bool make_content(struct page_maker *maker)
{
    struct page_content *content = &maker->content;
    content->metrics = maker->metrics;
    content->excerpts = &maker->excerpts;
    content->opens_with_metric = maker->options.opens_with_metric || maker->options.base;
    content->splits_methods = maker->wanted.by_version || maker->wanted.il_offsets;
    bool ok = make_main_part(maker);
    for (size_t i = 0; ok && i < MOST_METRICS; i++)
        ok = add_metric(maker, shown_metrics[i]);
    if (!ok)
        return false;
    if (content->metric_count == 0 && (maker->options.base || !has_telling_exits(maker)))
        return refuse_empty(maker, "nothing to write", content->main.subject);
    for (size_t i = 0; i < content->metric_count; i++)
        if (rank_of(maker, &maker->metrics[i]) > rank_of(maker, &maker->metrics[content->first_metric]))
            content->first_metric = i;
    return !maker->options.base || maker->metrics[content->first_metric].base.subject.profile ||
           error_set(&maker->error, ERROR_NOTHING_SELECTED,
                     "nothing to compare: what is selected of the two traces has no metric in common");
}

jst_error *jst_trace_write_page(jst_trace *trace, const jst_page_options *options, const char *path)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct page_maker maker = {.trace = trace};
    struct output output = {.descriptor = NO_FILE};
    bool ok = read_options(&maker, options) && make_content(&maker) &&
              api_open_output_beside(&trace->state, &(maker.options.base ? maker.options.base : trace)->state,
                                     &output, path, &maker.error) &&
              export_page(&output, &maker.content, &maker.error);
    page_maker_deinit(&maker);
    return api_finish_output(&output, ok, &maker.error);
}

/* Of the profile if there is one, and otherwise of the trace. */
static jst_error *open_page(const jst_profile *profile, jst_trace *trace, const jst_page_options *options,
                            char **path)
{
    struct error error = {0};
    struct buffer folder = {0};
    struct buffer page = {0};
    bool ok = folder_create_temporary(&folder, &error);
    buffer_format(&page, "%s/profile.html", buffer_string(&folder));
    const char *name = buffer_string(&page);
    jst_error *result = !ok || page.failed ? api_result(false, &error)
                        : profile          ? jst_profile_export(profile, JST_FORMAT_HTML, name)
                                           : jst_trace_write_page(trace, options, name);
    if (!result) {
        result = api_result(browser_open(name, &error), &error);
        api_hand_over_text(&page, path);
    } else {
        buffer_deinit(&page);
        if (ok)
            path_remove(buffer_string(&folder));
    }
    buffer_deinit(&folder);
    return result;
}

jst_error *jst_trace_open_page(jst_trace *trace, const jst_page_options *options, char **path)
{
    if (path)
        *path = NULL;
    API_REQUIRE(trace);
    return open_page(NULL, trace, options, path);
}

jst_error *jst_profile_open_page(const jst_profile *profile, char **path)
{
    if (path)
        *path = NULL;
    API_REQUIRE(profile);
    return open_page(profile, NULL, NULL, path);
}
