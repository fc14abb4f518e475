#include "export/html.h"

#include "base/text.h"
#include "export/causes.h"
#include "export/html_shell.h"
#include "export/html_steps.h"
#include "export/labels.h"
#include "export/text_layout.h"
#include "export/verdict.h"
#include "model/costs.h"

#include <string.h>

struct page {
    struct json json;
    struct subject subject;
    struct costs costs;
    struct time_steps steps;
    uint32_t *thread_numbers; /* from 1, of the threads that are written */
    struct buffer scratch;
};

/* Writes what was gathered in the scratch buffer as a string. */
static void write_scratch(struct page *page, const char *key)
{
    json_string(&page->json, key, buffer_string(&page->scratch));
    page->scratch.size = 0;
}

/* NO_ID is -1. */
static void write_id(struct json *json, const char *key, uint32_t id)
{
    json_key(json, key);
    if (id == NO_ID)
        buffer_text(json->out, "-1");
    else
        buffer_decimal(json->out, id);
}

static void write_text_if_known(struct page *page, const char *key, uint32_t text)
{
    if (text != NO_ID)
        json_string(&page->json, key, intern_string(&page->subject.profile->stacks->texts, text));
}

static void write_causes(struct page *page, const struct frame_counts *frames)
{
    struct json *json = &page->json;
    json_open(json, "causes", '[');
    for (int i = CAUSE_NONE + 1; i < CAUSE_COUNT; i++) {
        enum cause cause = (enum cause)i;
        json_open(json, NULL, '{');
        json_string(json, "key", cause_key(cause));
        json_string(json, "text", cause_text(cause));
        json_string(json, "advice", cause_advice(cause, page->subject.overview));
        json_decimal(json, "percent", percent(frames->by_cause[cause], frames->total), 3);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_health(struct page *page)
{
    struct json *json = &page->json;
    struct frame_counts frames = page->subject.profile->frame_counts;
    json_open(json, "health", '{');
    write_verdict_json(json, page->subject, &frames);
    write_verdict(&page->scratch, page->subject, &frames);
    write_scratch(page, "verdict");
    write_causes(page, &frames);
    json_unsigned(json, "markersLeftOut", page->subject.profile->markers_left_out);
    json_close(json, '}');
}

static void write_names(struct page *page)
{
    struct json *json = &page->json;
    json_open(json, "names", '[');
    for (size_t i = 0; i < page->costs.count; i++)
        json_string(json, NULL, page->costs.by_id[i].name);
    json_close(json, ']');
    json_open(json, "helpers", '[');
    for (size_t i = 0; i < page->costs.count; i++)
        if (page->costs.is_hidden[i])
            json_unsigned(json, NULL, i);
    json_close(json, ']');
}

static void write_frames(struct page *page)
{
    const struct profile *profile = page->subject.profile;
    struct json *json = &page->json;
    json_open(json, "frames", '[');
    for (size_t i = 0; i < profile->stacks->frames.count; i++) {
        const struct frame *frame = &profile->stacks->frames.items[i];
        json_open(json, NULL, '{');
        json_unsigned(json, "name", frame->name);
        json_string(json, "grade", frame->label != NO_ID ? "label" : grade_key(frame->grade));
        if (frame->cause != CAUSE_NONE)
            json_string(json, "cause", cause_key(frame->cause));
        if (frame->tier != TIER_UNKNOWN)
            json_string(json, "tier", tier_name(frame->tier));
        write_text_if_known(page, "file", frame->file);
        if (frame->line != NO_ID)
            json_unsigned(json, "line", frame->line);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_nodes(struct page *page)
{
    const struct stack_tree *tree = &page->subject.profile->stacks->tree;
    json_open(&page->json, "nodes", '[');
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct stack_node *node = &tree->nodes.items[i];
        json_unsigned(&page->json, NULL, node->parent == ROOT_NODE ? i + 1 : i - node->parent);
        json_unsigned(&page->json, NULL, node->frame);
    }
    json_close(&page->json, ']');
}

/* Only those with a cost: a page is passed on, and must not name what a filter left out. */
static void write_threads(struct page *page)
{
    const struct profile *profile = page->subject.profile;
    struct json *json = &page->json;
    uint32_t count = 0;
    json_open(json, "threads", '[');
    for (size_t i = 0; i < page->steps.cells.count; i++) {
        uint32_t id = profile->rows.items[page->steps.cells.items[i].row].thread;
        if (page->thread_numbers[id] != 0)
            continue;
        page->thread_numbers[id] = ++count;
        const struct stack_thread *thread = &profile->stacks->threads.items[id];
        json_open(json, NULL, '{');
        write_named_thread_label(&page->scratch, ESCAPE_TERMINAL, profile->stacks->timeline, thread->process,
                                 thread->tid);
        write_scratch(page, "label");
        write_id(json, "process", thread->process);
        write_process_label(&page->scratch, ESCAPE_TERMINAL, profile->stacks->timeline, thread->process);
        write_scratch(page, "processLabel");
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_rows(struct page *page)
{
    const struct profile *profile = page->subject.profile;
    const struct step_cell *cells = page->steps.cells.items;
    struct json *json = &page->json;
    json_open(json, "rows", '[');
    for (size_t first = 0, end = 0; first < page->steps.cells.count; first = end) {
        const struct profile_row *row = &profile->rows.items[cells[first].row];
        while (end < page->steps.cells.count && cells[end].row == cells[first].row)
            end++;
        json_unsigned(json, NULL, page->thread_numbers[row->thread] - 1);
        write_id(json, NULL, row->node);
        json_unsigned(json, NULL, row->shape);
        json_unsigned(json, NULL, end - first);
        for (size_t i = first; i < end; i++) {
            json_unsigned(json, NULL, cells[i].step - (i > first ? cells[i - 1].step : 0));
            json_unsigned(json, NULL, cells[i].weight);
        }
    }
    json_close(json, ']');
}

static void write_time(struct page *page)
{
    static const char *const kinds[] = {[MARKER_GC] = "gc",
                                        [MARKER_JIT] = "jit",
                                        [MARKER_EXCEPTION] = "exception",
                                        [MARKER_RUNDOWN] = "rundown",
                                        [MARKER_LOSS] = "loss"};
    const struct overview *overview = page->subject.overview;
    struct json *json = &page->json;
    json_open(json, "steps", '{');
    json_decimal(json, "milliseconds", page->steps.milliseconds, 1);
    json_decimal(json, "first", page->steps.first, 1);
    json_unsigned(json, "count", page->steps.count);
    json_close(json, '}');
    json_open(json, "markers", '[');
    for (size_t i = 0; i < page->steps.markers.count; i++) {
        const struct step_marker *group = &page->steps.markers.items[i];
        json_open(json, NULL, '{');
        json_string(json, "kind", kinds[group->merged.kind]);
        json_decimal(json, "start", milliseconds_into_trace(overview, group->merged.start), 3);
        json_decimal(json, "end", milliseconds_into_trace(overview, group->merged.end), 3);
        write_id(json, "process", group->merged.process);
        json_unsigned(json, "count", group->count);
        write_text_if_known(page, "text", group->merged.text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_profile(struct page *page)
{
    struct json *json = &page->json;
    json_open(json, NULL, '{');
    json_string(json, "title", path_base_name(page->subject.overview->files.items[0].name));
    json_string(json, "unit", metric_unit(page->subject.profile->metric));
    write_health(page);
    write_names(page);
    write_frames(page);
    write_nodes(page);
    write_threads(page);
    write_rows(page);
    write_time(page);
    json_close(json, '}');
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

bool export_html(struct output *output, struct subject subject)
{
    struct buffer text = {0};
    struct page page = {.json = {.out = &text, .is_one_line = true}, .subject = subject};
    page.thread_numbers =
        allocate_zeroed(subject.profile->stacks->threads.count, sizeof *page.thread_numbers);
    bool ok = page.thread_numbers && costs_init(&page.costs, subject.profile, false) &&
              time_steps_init(&page.steps, subject);
    if (ok) {
        write_profile(&page);
        buffer_append(&output->pending, html_shell_before.data, html_shell_before.size);
        write_inside_script(output, buffer_string(&text));
        buffer_append(&output->pending, html_shell_after.data, html_shell_after.size);
        ok = !text.failed && !page.scratch.failed;
    }
    free(page.thread_numbers);
    buffer_deinit(&page.scratch);
    time_steps_deinit(&page.steps);
    costs_deinit(&page.costs);
    buffer_deinit(&text);
    return ok;
}
