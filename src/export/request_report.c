#include "export/request_report.h"

#include "base/escape.h"
#include "export/cost_text.h"
#include "export/text_layout.h"
#include "export/verdict.h"

#include <stdio.h>

enum {
    COLUMN_WIDTH = 10
};

static bool is_shown(const struct request_table *table, size_t index, size_t limit)
{
    return index < limit || table->summaries.items[index].is_no_request;
}

static void write_cell(struct buffer *out, const char *text)
{
    buffer_format(out, " %*s", COLUMN_WIDTH - 1, text);
}

/* Ends a line with text from the trace, which goes on under its own start if it is too long. */
static void end_line(struct buffer *out, struct buffer *cells, const char *text, struct text_style style)
{
    struct buffer escaped = {0};
    escape_text(&escaped, ESCAPE_TERMINAL, text);
    buffer_text(cells, "  ");
    write_fitted_lines(out, buffer_string(cells), buffer_string(&escaped), style);
    out->failed |= escaped.failed || cells->failed;
    buffer_deinit(&escaped);
    buffer_deinit(cells);
    *cells = (struct buffer){0};
}

static void write_routes(struct buffer *out, const struct profile *profile,
                         const struct report_options *options)
{
    const struct request_table *table = profile->requests;
    struct buffer cells = {0};
    char heading[32];
    snprintf(heading, sizeof heading, "%s%s", profile->metric->name, cost_heading(profile->metric));
    int cost_width = (int)max_u64(strlen(heading), COLUMN_WIDTH - 1);
    buffer_format(&cells, " %9s %9s %9s %*s %6s", "requests", "median", "p99", cost_width, heading, "");
    if (table->has_blocked_time)
        write_cell(&cells, "blocked");
    end_line(out, &cells, "route", options->style);
    size_t hidden = 0;
    for (size_t i = 0; i < table->summaries.count; i++) {
        const struct route_summary *route = &table->summaries.items[i];
        if (!is_shown(table, i, options->limit)) {
            hidden++;
            continue;
        }
        write_cell(&cells, route->is_no_request ? "" : grouped(route->totals.count).text);
        write_cell(&cells, route->has_lengths ? duration_text(route->median_ns).text : "");
        write_cell(&cells, route->has_lengths ? duration_text(route->p99_ns).text : "");
        buffer_format(&cells, " %*s %5.1f%%", cost_width, cost_text(profile->metric, route->totals.cost).text,
                      profile->weight ? percent(route->totals.cost, profile->weight) : 0);
        if (table->has_blocked_time)
            write_cell(&cells,
                       route->is_no_request ? "" : cost_text(profile->metric, route->totals.blocked_ns).text);
        end_line(out, &cells, intern_string(&table->names, route->name), options->style);
    }
    if (hidden > 0)
        buffer_format(out, "and %s more route%s (-n 0 shows all)\n", grouped(hidden).text, plural(hidden));
}

static void write_unfinished(struct buffer *out, const struct request_table *table,
                             const struct report_options *options)
{
    if (table->unfinished.count == 0)
        return;
    buffer_text(out, "\n");
    write_fitted_lines(out, "",
                       table->has_losses
                           ? "Not seen to end, oldest first; their last events may have been lost"
                           : "Unfinished at the end of the trace, oldest first",
                       options->style);
    size_t shown = (size_t)min_u64(table->unfinished.count, options->limit);
    for (size_t i = 0; i < shown; i++) {
        struct buffer cells = {0};
        write_cell(&cells, duration_text(table->unfinished.items[i].ns).text);
        end_line(out, &cells, table->unfinished.items[i].text, options->style);
    }
    if (shown < table->unfinished.count)
        buffer_format(out, "and %s more\n", grouped(table->unfinished.count - shown).text);
}

static void write_known(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_unsigned(json, key, value);
    else
        json_string(json, key, NULL);
}

static void write_json(struct json *json, struct subject subject, size_t limit)
{
    const struct request_table *table = subject.profile->requests;
    json_open(json, NULL, '{');
    write_verdict_json(json, subject, &subject.profile->frame_counts);
    json_string(json, "unit", metric_unit(subject.profile->metric));
    json_unsigned(json, "total", subject.profile->weight);
    json_open(json, "routes", '[');
    for (size_t i = 0; i < table->summaries.count; i++) {
        const struct route_summary *route = &table->summaries.items[i];
        if (!is_shown(table, i, limit))
            continue;
        json_open(json, NULL, '{');
        json_string(json, "route", route->is_no_request ? NULL : intern_string(&table->names, route->name));
        json_unsigned(json, "count", route->totals.count);
        json_unsigned(json, "unfinished", route->totals.unfinished);
        write_known(json, "median_ns", route->has_lengths, route->median_ns);
        write_known(json, "p99_ns", route->has_lengths, route->p99_ns);
        json_unsigned(json, "cost", route->totals.cost);
        write_known(json, "blocked_ns", table->has_blocked_time && !route->is_no_request,
                    route->totals.blocked_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "unfinished_requests", '[');
    for (size_t i = 0; i < min_u64(table->unfinished.count, limit); i++) {
        const struct unfinished_request *request = &table->unfinished.items[i];
        json_open(json, NULL, '{');
        json_string(json, "request", request->text);
        json_unsigned(json, "pid", request->pid);
        json_decimal(json, "since", request->since, 6);
        json_unsigned(json, "ns", request->ns);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

bool write_request_report(struct buffer *out, struct subject subject, const struct report_options *options)
{
    if (options->as_json) {
        write_json(&(struct json){.out = out}, subject, options->limit);
        return !out->failed;
    }
    write_fitted_verdict(out, subject, options->style);
    buffer_text(out, "\n");
    write_routes(out, subject.profile, options);
    write_unfinished(out, subject.profile->requests, options);
    return !out->failed;
}
