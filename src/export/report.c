#include "export/report.h"

#include "base/escape.h"
#include "base/text.h"
#include "export/await_text.h"
#include "export/causes.h"
#include "export/method_table.h"
#include "export/text_layout.h"
#include "export/tree.h"
#include "export/verdict.h"
#include "export/why_empty.h"
#include "model/costs.h"
#include "model/name_match.h"

#include <stdio.h>

struct report {
    struct buffer *out;
    struct json json;
    struct subject subject;
    const struct report_options *options;
    struct costs costs;
    struct cost_list related;
};

static bool keep_best_matches(struct cost_list *list, const char *wanted)
{
    enum match best = MATCH_PART;
    size_t kept = 0;
    struct buffer scratch = {0};
    for (size_t i = 0; i < list->methods.count; i++) {
        enum match match = match_shown_name(list->methods.items[i].name, wanted, &scratch);
        if (match > best) {
            best = match;
            kept = 0;
        }
        if (match == best)
            list->methods.items[kept++] = list->methods.items[i];
    }
    list->methods.count = kept;
    bool ok = !scratch.failed;
    buffer_deinit(&scratch);
    return ok;
}

static size_t shown_count(const struct report *report, const struct cost_list *list)
{
    return (size_t)min_u64(list->methods.count, report->options->limit);
}

static void open_method_json(struct json *json, const struct method_cost *method)
{
    json_open(json, NULL, '{');
    json_string(json, "name", method->name);
    json_string(json, "grade", grade_key(method->grade));
    json_unsigned(json, "total", method->total);
}

static bool write_related_json(struct report *report, const struct method_cost *method,
                               enum relation relation)
{
    if (!costs_related(&report->costs, method->id, relation, &report->related))
        return false;
    json_open(&report->json, relation == RELATION_CALLERS ? "callers" : "callees", '[');
    for (size_t i = 0; i < shown_count(report, &report->related); i++) {
        open_method_json(&report->json, &report->related.methods.items[i]);
        json_close(&report->json, '}');
    }
    json_close(&report->json, ']');
    return true;
}

static bool write_methods_json(struct report *report, const struct cost_list *list)
{
    const struct report_options *options = report->options;
    for (size_t i = 0; i < shown_count(report, list); i++) {
        const struct method_cost *method = &list->methods.items[i];
        open_method_json(&report->json, method);
        json_unsigned(&report->json, "self", method->self);
        if ((options->shows_callers && !write_related_json(report, method, RELATION_CALLERS)) ||
            (options->shows_callees && !write_related_json(report, method, RELATION_CALLEES)))
            return false;
        json_close(&report->json, '}');
    }
    return true;
}

static void write_main_cause(struct report *report, const struct frame_counts *frames)
{
    enum cause main_cause = main_cause_of(frames, report->subject.overview);
    if (frames->by_cause[main_cause] == 0)
        return;
    double share = percent(frames->by_cause[main_cause], frames->total);
    struct buffer text = {0};
    buffer_format(&text, "%.1f%% of frames: %s (`jitstack info` has every cause)", share,
                  cause_text(main_cause));
    write_fitted_lines(report->out, "Unnamed:  ", buffer_string(&text), report->options->style);
    if (share >= 5 && main_cause != CAUSE_NATIVE)
        write_fitted_lines(report->out, "          ", cause_advice(main_cause, report->subject.overview),
                           report->options->style);
    report->out->failed |= text.failed;
    buffer_deinit(&text);
}

static bool write_table(struct report *report, const struct cost_list *list, bool has_findings)
{
    const struct report_options *options = report->options;
    if (list->methods.count == 0) {
        char text[sizeof(struct reason) + 32];
        snprintf(text, sizeof text, "%s: %s.", has_findings ? "No working code to show" : "Nothing to show",
                 why_empty(report->subject).text);
        write_fitted_lines(report->out, "", text, options->style);
        return true;
    }
    if (options->as_tree)
        return write_tree(report->out, &report->costs, options->limit, options->style);
    struct method_table table = {
        &report->costs, list, options->limit, options->shows_callers, options->shows_callees, options->style};
    return write_method_table(report->out, &table);
}

static bool write_text(struct report *report, const struct cost_list *list, const struct frame_counts *frames)
{
    const struct report_options *options = report->options;
    write_fitted_verdict(report->out, report->subject, options->style);
    write_main_cause(report, frames);
    buffer_text(report->out, "\n");
    struct buffer findings = {0};
    bool ok = (!options->findings || write_findings(&findings, report->subject, options->findings)) &&
              write_table(report, list, findings.size > 0) &&
              (!report->subject.profile->metric->is_of_awaits || options->method ||
               write_await_sites(report->out, report->subject.profile, options->limit, options->style));
    buffer_append(report->out, findings.data, findings.size);
    buffer_deinit(&findings);
    return ok;
}

static bool write_json(struct report *report, const struct cost_list *list, const struct frame_counts *frames)
{
    struct json *json = &report->json;
    json_open(json, NULL, '{');
    write_verdict_json(json, report->subject, frames);
    json_string(json, "unit", metric_unit(report->subject.profile->metric));
    json_string(json, "why_empty", list->methods.count ? NULL : why_empty(report->subject).text);
    json_unsigned(json, "total", report->subject.profile->weight);
    json_unsigned(json, "in_cut_stacks", report->costs.cut_weight);
    json_unsigned(json, "in_poll_helpers", report->costs.moved_weight);
    json_open(json, "methods", '[');
    bool ok = write_methods_json(report, list);
    json_close(json, ']');
    ok = ok && (!report->options->as_tree || write_tree_json(json, &report->costs, report->options->limit));
    ok = ok && (!report->subject.profile->metric->is_of_awaits ||
                write_await_sites_json(json, report->subject.profile, report->options->limit));
    json_close(json, '}');
    return ok;
}

bool write_report(struct buffer *out, struct subject subject, const struct report_options *options,
                  struct error *error)
{
    struct report report = {.out = out, .json = {.out = out}, .subject = subject, .options = options};
    struct cost_list list = {0};
    struct frame_counts frames = subject.profile->frame_counts;
    bool splits_unnamed = options->findings && !options->as_json && !options->as_tree && !options->is_raw;
    bool ok = (splits_unnamed ? costs_init_splitting_unnamed(&report.costs, subject.profile)
                              : costs_init(&report.costs, subject.profile, options->is_raw)) &&
              costs_rank(&report.costs, options->by_total || options->method,
                         options->method ? SIZE_MAX : options->limit, &list);
    if (ok && options->method && list.methods.count == 0) {
        ok = error_set(error, ERROR_NOTHING_SELECTED, "nothing to show: %s", why_empty(subject).text);
    } else if (ok && options->method) {
        ok = keep_best_matches(&list, options->method);
        if (ok && list.methods.count == 0)
            ok = error_set(error, ERROR_NOTHING_SELECTED, "no method on the selected stacks matches \"%s\"%s",
                           printable(options->method).text,
                           !options->is_raw && text_contains(options->method, "PollGC")
                               ? "; PollGC helpers are shown only with --raw"
                               : "");
    }
    ok = ok && (options->as_json ? write_json : write_text)(&report, &list, &frames);
    vector_free(&list.methods);
    vector_free(&report.related.methods);
    costs_deinit(&report.costs);
    return ok;
}
