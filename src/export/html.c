#include "export/html.h"

#include "base/text.h"
#include "export/causes.h"
#include "export/html_findings.h"
#include "export/html_lanes.h"
#include "export/html_shell.h"
#include "export/text_layout.h"
#include "export/verdict.h"
#include "model/costs.h"

struct page {
    struct json json;
    const struct page_content *content;
    struct page_tables tables;
    struct exit_order order;
    struct time_steps steps;
    size_t next_cell;
    struct buffer scratch;
};

static void write_causes(struct page *page, struct subject subject)
{
    const struct frame_counts *frames = &subject.profile->frame_counts;
    struct json *json = &page->json;
    json_open(json, "causes", '[');
    for (int i = CAUSE_NONE + 1; i < CAUSE_COUNT; i++) {
        enum cause cause = (enum cause)i;
        if (frames->by_cause[cause] == 0)
            continue;
        json_open(json, NULL, '{');
        json_string(json, "key", cause_key(cause));
        json_string(json, "text", cause_text(cause));
        json_string(json, "advice", cause_advice(cause, subject.overview));
        json_boolean(json, "isMain", cause == main_cause_of(frames, subject.overview));
        json_decimal(json, "percent", percent(frames->by_cause[cause], frames->total), 3);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_subject_verdict(struct page *page, struct subject subject)
{
    write_fitted_verdict(&page->scratch, subject, (struct text_style){0});
    write_gathered(&page->json, "verdict", &page->scratch);
}

/* What the viewer needs to add costs up as a report does. The part's stacks must be in the page. */
static void write_cost_rules(struct page *page, const struct profile *profile)
{
    struct json *json = &page->json;
    struct costs costs;
    if (costs_init(&costs, profile, false)) {
        json_open(json, "helpers", '[');
        for (size_t i = 0; i < costs.count; i++) {
            uint32_t name = costs.is_hidden[i] ? page_find_name(&page->tables, costs.by_id[i].name) : NO_ID;
            if (name != NO_ID)
                json_unsigned(json, NULL, name);
        }
        json_close(json, ']');
        json_string(json, "helperKind", profile->metric->hides_throw_helpers ? "throw" : "PollGC");
        json_unsigned(json, "inHelpers", costs.moved_weight);
        json_string(json, "cutName", costs.by_id[costs.count - 2].name);
        json_string(json, "howCut", cut_stacks_text(profile));
        json_unsigned(json, "inCutStacks", costs.cut_weight);
    } else {
        page->tables.failed = true;
    }
    costs_deinit(&costs);
}

static void write_rows(struct page *page, uint32_t metric)
{
    struct page_nodes nodes = {.tables = &page->tables, .part = &page->content->metrics[metric].now};
    const struct profile *profile = nodes.part->subject.profile;
    const struct step_cell *cells = page->steps.cells.items;
    size_t count = page->steps.cells.count;
    struct json *json = &page->json;
    json_open(json, "rows", '[');
    while (page->next_cell < count && cells[page->next_cell].metric == metric) {
        size_t first = page->next_cell;
        size_t end = first;
        while (end < count && cells[end].metric == metric && cells[end].row == cells[first].row)
            end++;
        const struct profile_row *row = &profile->rows.items[cells[first].row];
        json_unsigned(json, NULL, page_thread(&page->tables, profile->stacks, row->thread));
        write_page_id(json, NULL, page_node(&nodes, row->node));
        json_unsigned(json, NULL, row->shape);
        json_unsigned(json, NULL, end - first);
        for (size_t i = first; i < end; i++) {
            if (cells[i].length > 1)
                json_decimal(json, NULL, -(double)cells[i].length, 0);
            json_unsigned(json, NULL, cells[i].step - (i > first ? cells[i - 1].step : 0));
            json_unsigned(json, NULL, cells[i].weight);
        }
        page->next_cell = end;
    }
    json_close(json, ']');
    page_nodes_deinit(&nodes);
}

static bool write_base(struct page *page, const struct page_metric *metric, struct error *error)
{
    struct page_nodes nodes = {.tables = &page->tables, .part = &metric->base};
    const struct profile *profile = metric->base.subject.profile;
    struct json *json = &page->json;
    double factor;
    if (!describe_comparison(&page->scratch, metric->now.subject, metric->base.subject, page->content->scale,
                             &factor, error))
        return false;
    json_open(json, "base", '{');
    write_gathered(json, "comparison", &page->scratch);
    write_subject_verdict(page, metric->base.subject);
    json_decimal(json, "factor", factor, 12);
    json_boolean(json, "isScaledToTotal", page->content->scale == SCALE_TO_TOTAL);
    json_open(json, "rows", '[');
    for (const struct profile_row *row = profile->rows.items; row < vector_end(&profile->rows); row++) {
        write_page_id(json, NULL, page_node(&nodes, row->node));
        json_unsigned(json, NULL, row->shape);
        json_unsigned(json, NULL, row->weight);
    }
    json_close(json, ']');
    write_cost_rules(page, profile);
    json_close(json, '}');
    page_nodes_deinit(&nodes);
    return true;
}

static bool write_metrics(struct page *page, struct error *error)
{
    struct json *json = &page->json;
    json_open(json, "metrics", '[');
    for (uint32_t i = 0; i < page->content->metric_count; i++) {
        const struct page_metric *metric = &page->content->metrics[i];
        const struct profile *profile = metric->now.subject.profile;
        json_open(json, NULL, '{');
        json_string(json, "name", profile->metric->name);
        json_string(json, "unit", metric_unit(profile->metric));
        json_unsigned(json, "total", profile->weight);
        json_boolean(json, "isOfThreadStates", profile->metric->is_of_thread_states);
        json_boolean(json, "isExactInRange", is_exact_in_steps(metric->now.subject));
        write_subject_verdict(page, metric->now.subject);
        write_causes(page, metric->now.subject);
        if (profile->keeps_order)
            write_rows(page, i);
        write_cost_rules(page, profile);
        if (metric->base.subject.profile && !write_base(page, metric, error))
            return false;
        json_close(json, '}');
    }
    json_close(json, ']');
    json_unsigned(json, "firstMetric", page->content->first_metric);
    json_boolean(json, "opensWithMetric", page->content->opens_with_metric);
    json_boolean(json, "splitsMethods", page->content->splits_methods);
    return true;
}

static void write_health(struct page *page)
{
    struct subject subject = page->content->main.subject;
    struct json *json = &page->json;
    json_string(json, "title", path_base_name(subject.overview->files.items[0].name));
    json_open(json, "health", '{');
    json_boolean(json, "isComplete", subject.overview->is_complete);
    write_subject_verdict(page, subject);
    json_open(json, "warnings", '[');
    for (size_t i = 0; i < subject.overview->warnings.count; i++)
        json_string(json, NULL, subject.overview->warnings.items[i]);
    json_close(json, ']');
    json_unsigned(json, "markersLeftOut", subject.profile->markers_left_out);
    json_close(json, '}');
}

static void write_time(struct page *page)
{
    static const char *const kinds[] = {[MARKER_GC] = "gc",
                                        [MARKER_JIT] = "jit",
                                        [MARKER_EXCEPTION] = "exception",
                                        [MARKER_RUNDOWN] = "rundown",
                                        [MARKER_LOSS] = "loss"};
    struct subject subject = page->content->main.subject;
    struct json *json = &page->json;
    json_open(json, "steps", '{');
    json_decimal(json, "milliseconds", page->steps.milliseconds, 1);
    json_decimal(json, "first", page->steps.first, 1);
    json_unsigned(json, "count", page->steps.count);
    json_boolean(json, "skipsQuietStart", page->steps.skips_quiet_start);
    json_close(json, '}');
    json_open(json, "markers", '[');
    for (size_t i = 0; i < page->steps.markers.count; i++) {
        const struct step_marker *group = &page->steps.markers.items[i];
        uint32_t process = page_find_process(&page->tables, group->merged.process);
        if (process == NO_ID && group->merged.process != NO_ID)
            continue;
        json_open(json, NULL, '{');
        json_string(json, "kind", kinds[group->merged.kind]);
        json_decimal(json, "start", milliseconds_into_trace(subject.overview, group->merged.start), 3);
        json_decimal(json, "end", milliseconds_into_trace(subject.overview, group->merged.end), 3);
        write_page_id(json, "process", process);
        json_unsigned(json, "count", group->count);
        if (group->merged.text != NO_ID)
            json_string(json, "text", intern_string(&subject.profile->stacks->texts, group->merged.text));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_story(struct page *page)
{
    struct page_waits waits;
    if (page_waits_init(&waits, &page->tables)) {
        json_open(&page->json, "story", '{');
        write_page_lanes(&waits, &page->json, &page->steps, &page->order);
        write_page_findings(&waits, &page->json);
        write_page_waits(&waits, &page->json);
        json_close(&page->json, '}');
    } else {
        page->tables.failed = true;
    }
    page_waits_deinit(&waits);
}

static bool write_data(struct page *page, struct error *error)
{
    struct subject main = page->content->main.subject;
    struct process_choice choice = page->content->findings.processes;
    struct time_span span = span_intersection(
        main.profile->span, (struct time_span){main.overview->start_ticks, main.overview->end_ticks + 1});
    json_open(&page->json, NULL, '{');
    write_health(page);
    if (!exit_order_find(&page->order, main.profile->stacks->timeline, choice.is_taken, choice.count, span,
                         main.overview->ticks_per_second) ||
        !time_steps_init(&page->steps, page->content, page->order.first_activity) ||
        !write_metrics(page, error))
        return false;
    if (main.profile->times)
        write_story(page);
    write_time(page);
    write_page_tables(&page->tables, &page->json);
    json_close(&page->json, '}');
    return !page->tables.failed;
}

/* Only a '<' can end a script element or change how it is read, and JSON has that only inside strings. */
static void write_inside_script(struct output *output, const char *json)
{
    while (*json && output_drain(output)) {
        size_t plain = strcspn(json, "<");
        buffer_append(&output->pending, json, plain);
        json += plain;
        if (*json) {
            buffer_text(&output->pending, "\\u003c");
            json++;
        }
    }
}

bool export_page(struct output *output, const struct page_content *content, struct error *error)
{
    struct buffer text = {0};
    struct page page = {
        .json = {.out = &text, .is_one_line = true}, .content = content, .tables.content = content};
    bool ok = write_data(&page, error);
    if (ok) {
        buffer_append(&output->pending, html_shell_before.data, html_shell_before.size);
        write_inside_script(output, buffer_string(&text));
        buffer_append(&output->pending, html_shell_after.data, html_shell_after.size);
        ok = !text.failed;
    }
    buffer_deinit(&page.scratch);
    time_steps_deinit(&page.steps);
    vector_free(&page.order.ends);
    page_tables_deinit(&page.tables);
    buffer_deinit(&text);
    return ok;
}

bool export_html(struct output *output, struct subject subject)
{
    /* Thread times refer to stacks that the table of an exported profile no longer has. */
    struct profile profile = *subject.profile;
    profile.times = NULL;
    struct page_metric metric = {.now.subject = {subject.overview, &profile}};
    struct page_content content = {.metrics = &metric,
                                   .metric_count = 1,
                                   .opens_with_metric = true,
                                   .main = metric.now,
                                   .splits_methods = true};
    return export_page(output, &content, &(struct error){0});
}
