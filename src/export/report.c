#include "export/report.h"

#include "base/escape.h"
#include "base/text.h"
#include "export/causes.h"
#include "export/cost_text.h"
#include "export/text_layout.h"
#include "export/verdict.h"
#include "export/why_empty.h"
#include "model/costs.h"
#include "model/name_match.h"

#include <string.h>

struct report {
    struct buffer *out;
    struct json json;
    struct subject subject;
    const struct report_options *options;
    struct costs costs;
    struct cost_list related;
    bool has_shown_inferred;
};

static void keep_best_matches(struct cost_list *list, const char *wanted)
{
    enum match best = MATCH_PART;
    size_t kept = 0;
    for (size_t i = 0; i < list->methods.count; i++) {
        enum match match = match_name(list->methods.items[i].name, wanted);
        if (match > best) {
            best = match;
            kept = 0;
        }
        if (match == best)
            list->methods.items[kept++] = list->methods.items[i];
    }
    list->methods.count = kept;
}

static size_t shown_count(const struct report *report, const struct cost_list *list)
{
    return (size_t)min_u64(list->methods.count, report->options->limit);
}

static void write_cost(const struct report *report, uint64_t cost)
{
    const struct profile *profile = report->subject.profile;
    buffer_format(report->out, "%11s %5.1f%%", cost_text(profile->metric, cost).text,
                  percent(cost, profile->weight));
}

static void write_name(struct report *report, const struct method_cost *method)
{
    report->has_shown_inferred |= method->grade == GRADE_INFERRED;
    buffer_text(report->out, method->grade == GRADE_INFERRED ? " ~ " : "   ");
    escape_text(report->out, ESCAPE_TERMINAL, method->name);
    buffer_text(report->out, "\n");
}

static void write_related_text(struct report *report, enum relation relation)
{
    buffer_format(report->out, "%18s%11s\n", "", relation == RELATION_CALLERS ? "Called by" : "Calls");
    for (size_t i = 0; i < shown_count(report, &report->related); i++) {
        buffer_fill(report->out, ' ', 18);
        write_cost(report, report->related.methods.items[i].total);
        write_name(report, &report->related.methods.items[i]);
    }
    size_t hidden = report->related.methods.count - shown_count(report, &report->related);
    if (hidden > 0)
        buffer_format(report->out, "%39sand %s more\n", "", grouped(hidden).text);
    else if (report->related.methods.count == 0)
        buffer_format(report->out, "%39snothing\n", "");
}

static void open_method_json(struct json *json, const struct method_cost *method)
{
    json_open(json, NULL, '{');
    json_string(json, "name", method->name);
    json_string(json, "grade", grade_key(method->grade));
    json_unsigned(json, "total", method->total);
}

static bool write_related(struct report *report, const struct method_cost *method, enum relation relation)
{
    if (!costs_related(&report->costs, method->id, relation, &report->related))
        return false;
    if (!report->options->as_json) {
        write_related_text(report, relation);
        return true;
    }
    json_open(&report->json, relation == RELATION_CALLERS ? "callers" : "callees", '[');
    for (size_t i = 0; i < shown_count(report, &report->related); i++) {
        open_method_json(&report->json, &report->related.methods.items[i]);
        json_close(&report->json, '}');
    }
    json_close(&report->json, ']');
    return true;
}

static bool write_methods(struct report *report, const struct cost_list *list)
{
    const struct report_options *options = report->options;
    for (size_t i = 0; i < shown_count(report, list); i++) {
        const struct method_cost *method = &list->methods.items[i];
        if (options->as_json) {
            open_method_json(&report->json, method);
            json_unsigned(&report->json, "self", method->self);
        } else {
            buffer_text(report->out, i > 0 && options->method ? "\n" : "");
            write_cost(report, method->self);
            write_cost(report, method->total);
            write_name(report, method);
        }
        if ((options->shows_callers && !write_related(report, method, RELATION_CALLERS)) ||
            (options->shows_callees && !write_related(report, method, RELATION_CALLEES)))
            return false;
        if (options->as_json)
            json_close(&report->json, '}');
    }
    return true;
}

/* The commonest reason why managed frames have no name. */
static void write_main_cause(struct report *report, const struct frame_counts *frames)
{
    enum cause main_cause = CAUSE_NO_RUNDOWN;
    for (int cause = CAUSE_NO_RUNDOWN; cause < CAUSE_COUNT; cause++)
        if (cause != CAUSE_NATIVE && frames->by_cause[cause] > frames->by_cause[main_cause])
            main_cause = (enum cause)cause;
    if (frames->by_cause[main_cause] == 0)
        return;
    double share = percent(frames->by_cause[main_cause], frames->total);
    buffer_format(report->out, "Unnamed:  %.1f%% of frames: %s (`jitstack info` has every cause)\n", share,
                  cause_text(main_cause));
    if (share >= 5)
        write_wrapped(report->out, "          ", cause_advice(main_cause, report->subject.overview));
}

static void write_notes(const struct report *report)
{
    const struct costs *costs = &report->costs;
    uint64_t weight = report->subject.profile->weight;
    if (report->has_shown_inferred || costs->cut_weight || costs->moved_weight)
        buffer_text(report->out, "\n");
    if (report->has_shown_inferred)
        buffer_text(report->out,
                    "~ Inferred, at least in part: the trace does not prove the code's size or lifetime.\n");
    if (costs->cut_weight)
        buffer_format(
            report->out,
            "%.1f%% is in stacks cut at the runtime's 100 frames, so outer callers' totals are too low.\n",
            percent(costs->cut_weight, weight));
    if (costs->moved_weight)
        buffer_format(
            report->out, "%.1f%% was in %s helpers and is charged to their callers (--raw keeps them).\n",
            percent(costs->moved_weight, weight),
            report->subject.profile->metric->hides_throw_helpers ? "the runtime's throw" : "PollGC");
}

static bool write_text(struct report *report, const struct cost_list *list, const struct frame_counts *frames)
{
    const char *unit = cost_heading(report->subject.profile->metric);
    write_verdict(report->out, report->subject, frames);
    write_main_cause(report, frames);
    if (list->methods.count == 0) {
        buffer_format(report->out, "\nNothing to show: %s.\n", why_empty(report->subject).text);
        return true;
    }
    buffer_format(report->out, "\n%*s%s%*s%s%10sMethod\n", 11 - (int)strlen(unit), "Self", unit,
                  18 - (int)strlen(unit), "Total", unit, "");
    if (!write_methods(report, list))
        return false;
    write_notes(report);
    return true;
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
    bool ok = write_methods(report, list);
    json_close(json, ']');
    json_close(json, '}');
    return ok;
}

bool write_report(struct buffer *out, struct subject subject, const struct report_options *options,
                  struct error *error)
{
    struct report report = {.out = out, .json = {.out = out}, .subject = subject, .options = options};
    struct cost_list list = {0};
    struct frame_counts frames = subject.profile->frame_counts;
    bool ok = costs_init(&report.costs, subject.profile, options->is_raw) &&
              costs_rank(&report.costs, options->by_total || options->method,
                         options->method ? SIZE_MAX : options->limit, &list);
    if (ok && options->method && list.methods.count == 0) {
        ok = error_set(error, ERROR_NOTHING_SELECTED, "nothing to show: %s", why_empty(subject).text);
    } else if (ok && options->method) {
        keep_best_matches(&list, options->method);
        if (list.methods.count == 0)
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
