#include "export/diff.h"

#include "base/escape.h"
#include "export/causes.h"
#include "export/cost_text.h"
#include "export/method_table.h"
#include "export/text_layout.h"
#include "export/verdict.h"
#include "export/why_empty.h"
#include "model/cost_changes.h"

#include <math.h>
#include <stdio.h>

/* With this many points between the two shares of named frames, names that came and went blur the result. */
static const double NAMING_GAP = 5;

struct side {
    struct subject subject;
    struct frame_counts frames;
    struct costs costs;
};

struct diff {
    struct buffer *out;
    const struct diff_options *options;
    struct side now;
    struct side base;
    double scale;
    struct change_list changes;
    const char *notes[2]; /* what makes the comparison doubtful */
    size_t note_count;
    struct name_column names;
    bool has_shown_inferred;
};

/* Of the part of the recording that the filter selects. */
static double selected_seconds(struct subject subject)
{
    const struct overview *overview = subject.overview;
    struct time_span span = subject.profile->span;
    double from = ((double)span.from - (double)overview->start_ticks) / (double)overview->ticks_per_second;
    double until = ((double)span.until - (double)overview->start_ticks) / (double)overview->ticks_per_second;
    return fmax(0, fmin(until, overview->seconds) - fmax(from, 0));
}

static bool check_comparable(struct subject now, struct subject base, struct error *error)
{
    const struct metric_info *metric = now.profile->metric;
    if (metric != base.profile->metric)
        return error_set(error, ERROR_BAD_ARGUMENT, "cannot compare %s with %s", metric->name,
                         base.profile->metric->name);
    if (now.profile->weight == 0)
        return error_set(error, ERROR_NOTHING_SELECTED, "nothing to compare: %s", why_empty(now).text);
    if (base.profile->weight == 0)
        return error_set(error, ERROR_NOTHING_SELECTED, "nothing to compare in the base: %s",
                         why_empty(base).text);
    return true;
}

static bool find_scale(struct diff *diff, struct error *error)
{
    struct subject now = diff->now.subject;
    struct subject base = diff->base.subject;
    diff->scale = 1;
    if (diff->options->scale == SCALE_TO_TOTAL)
        diff->scale = (double)now.profile->weight / (double)base.profile->weight;
    if (diff->options->scale != SCALE_TO_SECONDS)
        return true;
    if (selected_seconds(now) == 0 || selected_seconds(base) == 0)
        return error_set(error, ERROR_NOTHING_SELECTED, "cannot scale by seconds: %s lasts no time",
                         selected_seconds(now) == 0 ? "the trace" : "the base");
    diff->scale = selected_seconds(now) / selected_seconds(base);
    return true;
}

/* In percent of the scaled base's total. */
static double share_of_change(const struct diff *diff, double change)
{
    return 100 * change / ((double)diff->base.subject.profile->weight * diff->scale);
}

static double total_change(const struct diff *diff)
{
    return diff->options->scale == SCALE_TO_TOTAL
               ? 0
               : (double)diff->now.subject.profile->weight -
                     (double)diff->base.subject.profile->weight * diff->scale;
}

static struct cost_columns columns_of(const struct diff *diff, const struct side *side)
{
    const struct profile *now = diff->now.subject.profile;
    const struct profile *base = diff->base.subject.profile;
    struct cost_columns columns =
        cost_columns_for(now->weight > base->weight ? now : base, 3, diff->options->style);
    columns.profile = side->subject.profile;
    return columns;
}

/* The change has two columns more than a cost, for its signs. */
static size_t width_before_names(const struct diff *diff)
{
    return 3 * columns_of(diff, &diff->now).width + 2 + GRADE_MARK_WIDTH;
}

static void write_row(struct diff *diff, struct buffer *out, const struct cost_change *method)
{
    struct cost_columns columns = columns_of(diff, &diff->now);
    char change[sizeof(struct cost_text) + 1];
    snprintf(change, sizeof change, "%c%s", method->change > 0 ? '+' : '-',
             cost_text(columns.profile->metric, (uint64_t)fmin(fabs(method->change) + 0.5, 0x1p63)).text);
    write_cost_cell(out, columns_of(diff, &diff->base), method->base);
    write_cost_cell(out, columns, method->cost);
    buffer_format(out, " %*s %+6.1f%%", columns.cost_width, columns.cost_width ? change : "",
                  share_of_change(diff, method->change));
    diff->has_shown_inferred |= method->grade == GRADE_INFERRED;
    buffer_text(out, grade_mark(method->grade));
    name_column_write(&diff->names, out, method->name);
    buffer_text(out, "\n");
}

static void write_table(struct diff *diff, bool gained)
{
    struct cost_columns columns = columns_of(diff, &diff->now);
    struct buffer rows = {0};
    size_t count = 0;
    buffer_text(&rows, "\n");
    write_cost_heading(&rows, columns, "Base");
    write_cost_heading(&rows, columns, "Now");
    buffer_text(&rows, " ");
    write_cost_heading(&rows, columns, "Change");
    buffer_format(&rows, "    %s\n", gained ? "Gained" : "Lost");
    for (size_t i = 0; i < diff->changes.methods.count; i++)
        if ((diff->changes.methods.items[i].change > 0) == gained && count++ < diff->options->limit)
            write_row(diff, &rows, &diff->changes.methods.items[i]);
    int indent = (int)width_before_names(diff);
    if (count == 0)
        buffer_format(&rows, "%*snothing\n", indent, "");
    else if (count > diff->options->limit)
        buffer_format(&rows, "%*sand %s more\n", indent, "", grouped(count - diff->options->limit).text);
    append_rows(diff->out, &rows, diff->options->style);
}

/* The two tables share their names, so that none reads as both gained and lost. */
static bool settle_names(struct diff *diff)
{
    size_t room = room_after(diff->options->style, width_before_names(diff));
    size_t counts[2] = {0};
    for (size_t i = 0; i < diff->changes.methods.count; i++) {
        const struct cost_change *method = &diff->changes.methods.items[i];
        if (counts[method->change > 0]++ < diff->options->limit &&
            !name_column_add(&diff->names, method->name, room))
            return false;
    }
    return name_column_learn(&diff->names, diff->now.subject.profile->stacks) &&
           name_column_learn(&diff->names, diff->base.subject.profile->stacks) &&
           name_column_settle(&diff->names);
}

static double named_share(const struct side *side)
{
    return percent(side->frames.exact + side->frames.inferred, side->frames.total);
}

static void find_notes(struct diff *diff)
{
    if (diff->now.subject.profile->metric->is_sampled &&
        diff->now.subject.overview->sampling != diff->base.subject.overview->sampling)
        diff->notes[diff->note_count++] =
            "One trace shows CPU time and the other thread time, which includes waiting.";
    if (diff->now.subject.profile->metric->is_of_thread_states &&
        diff->now.subject.overview->states != diff->base.subject.overview->states)
        diff->notes[diff->note_count++] =
            "The traces tell their threads' states by different means, which `jitstack report` names.";
    if (fabs(named_share(&diff->now) - named_share(&diff->base)) >= NAMING_GAP)
        diff->notes[diff->note_count++] =
            "One trace names more of its frames, so a missing name can pass for a change.";
}

static void write_comparison(const struct diff *diff, struct buffer *out)
{
    buffer_format(out, "\nChange:   in %s cost, ", diff->options->by_total ? "total" : "self");
    if (diff->options->scale == SCALE_NONE)
        buffer_text(out, "as recorded");
    else
        buffer_format(out, "with the base scaled by %.4g to the same %s", diff->scale,
                      diff->options->scale == SCALE_TO_TOTAL ? "total (see --scale)" : "length");
    if (diff->options->scale != SCALE_TO_TOTAL)
        buffer_format(out, "; %+.1f%% in all", share_of_change(diff, total_change(diff)));
    buffer_text(out, "\n");
    for (size_t i = 0; i < diff->note_count; i++)
        buffer_format(out, "Note:     %s\n", diff->notes[i]);
}

static bool write_text(struct diff *diff)
{
    struct buffer *out = diff->out;
    struct text_style style = diff->options->style;
    struct buffer comparison = {0};
    write_fitted_lines(out, "", "Base", style);
    write_fitted_verdict(out, diff->base.subject, style);
    write_refitted(out, "\nNow\n", style);
    write_fitted_verdict(out, diff->now.subject, style);
    write_comparison(diff, &comparison);
    append_rows(out, &comparison, (struct text_style){.columns = style.columns});
    if (!settle_names(diff))
        return false;
    write_table(diff, true);
    write_table(diff, false);
    if (diff->has_shown_inferred) {
        buffer_text(out, "\n");
        write_inferred_note(out, style);
    }
    return true;
}

static void write_side_json(struct json *json, const char *key, const struct side *side)
{
    json_open(json, key, '{');
    write_verdict_json(json, side->subject, &side->frames);
    json_decimal(json, "selected_seconds", selected_seconds(side->subject), 6);
    json_unsigned(json, "total", side->subject.profile->weight);
    json_close(json, '}');
}

static void write_changes_json(struct json *json, const struct diff *diff, bool gained)
{
    size_t count = 0;
    json_open(json, gained ? "gained" : "lost", '[');
    for (size_t i = 0; i < diff->changes.methods.count; i++) {
        const struct cost_change *method = &diff->changes.methods.items[i];
        if ((method->change > 0) != gained || count++ >= diff->options->limit)
            continue;
        json_open(json, NULL, '{');
        json_string(json, "name", method->name);
        json_string(json, "grade", grade_key(method->grade));
        json_unsigned(json, "base", method->base);
        json_unsigned(json, "now", method->cost);
        json_decimal(json, "change", method->change, 3);
        json_decimal(json, "percent", share_of_change(diff, method->change), 3);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_json(const struct diff *diff)
{
    static const char *const scales[] = {
        [SCALE_TO_TOTAL] = "total", [SCALE_TO_SECONDS] = "seconds", [SCALE_NONE] = "none"};
    struct json json = {.out = diff->out};
    json_open(&json, NULL, '{');
    write_side_json(&json, "base", &diff->base);
    write_side_json(&json, "now", &diff->now);
    json_string(&json, "unit", metric_unit(diff->now.subject.profile->metric));
    json_string(&json, "cost", diff->options->by_total ? "total" : "self");
    json_string(&json, "scale", scales[diff->options->scale]);
    json_decimal(&json, "factor", diff->scale, 6);
    json_open(&json, "notes", '[');
    for (size_t i = 0; i < diff->note_count; i++)
        json_string(&json, NULL, diff->notes[i]);
    json_close(&json, ']');
    write_changes_json(&json, diff, true);
    write_changes_json(&json, diff, false);
    json_close(&json, '}');
}

bool write_diff(struct buffer *out, struct subject subject, struct subject base,
                const struct diff_options *options, struct error *error)
{
    struct diff diff = {
        .out = out,
        .options = options,
        .names.style = options->style,
        .now = {.subject = subject, .frames = subject.profile->frame_counts},
        .base = {.subject = base, .frames = base.profile->frame_counts},
    };
    find_notes(&diff);
    bool ok = check_comparable(subject, base, error) && find_scale(&diff, error) &&
              costs_init(&diff.now.costs, subject.profile, options->is_raw) &&
              costs_init(&diff.base.costs, base.profile, options->is_raw) &&
              costs_compare(&diff.now.costs, &diff.base.costs, diff.scale, options->by_total, &diff.changes);
    if (ok && options->as_json)
        write_json(&diff);
    else if (ok)
        ok = write_text(&diff);
    name_column_deinit(&diff.names);
    vector_free(&diff.changes.methods);
    costs_deinit(&diff.now.costs);
    costs_deinit(&diff.base.costs);
    return ok;
}

bool describe_comparison(struct buffer *out, struct subject subject, struct subject base,
                         enum diff_scale scale, double *factor, struct error *error)
{
    struct diff diff = {
        .options = &(struct diff_options){.scale = scale},
        .now = {.subject = subject, .frames = subject.profile->frame_counts},
        .base = {.subject = base, .frames = base.profile->frame_counts},
    };
    find_notes(&diff);
    if (!check_comparable(subject, base, error) || !find_scale(&diff, error))
        return false;
    write_comparison(&diff, out);
    *factor = diff.scale;
    return true;
}
