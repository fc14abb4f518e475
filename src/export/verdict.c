#include "export/verdict.h"

#include "base/escape.h"
#include "export/cost_text.h"
#include "export/exit_text.h"
#include "export/text_layout.h"
#include "export/trigger_text.h"

static const char HEADER_ONLY_ADVICE[] =
    "With DOTNET_EnableEventPipe, the runtime writes its events only at a normal exit, so a kill or a crash "
    "leaves a file like this. Set DOTNET_EventPipeOutputStreaming=1 as well, or record with `jitstack "
    "collect`.";

static void write_health(struct buffer *out, const struct overview *overview,
                         const struct frame_counts *frames, size_t columns)
{
    buffer_text(out, overview->is_complete ? "Health:   complete" : "Health:   incomplete");
    if (overview->is_damaged)
        buffer_text(out, "; cut off or damaged, and read as far as it goes");
    if (overview->events_lost)
        buffer_format(out, "; %s event%s lost", grouped(overview->events_lost).text,
                      plural(overview->events_lost));
    if (overview->buffers_lost)
        buffer_format(out, "; %s buffer%s lost", grouped(overview->buffers_lost).text,
                      plural(overview->buffers_lost));
    if (overview->has_cut_rundown)
        buffer_text(out, "; rundown cut short");
    else if (frames->by_cause[CAUSE_NO_RUNDOWN] > 0)
        buffer_text(out, "; some code has no rundown");
    if (overview->ending == RUN_DIED && overview->deaths > 0)
        buffer_text(out, "; the process was killed or crashed, and took its last 0.1 s of events with it");
    else if (overview->deaths > 0)
        buffer_format(out, "; %s process%s killed or crashed, without the last 0.1 s of events",
                      grouped(overview->deaths).text, overview->deaths == 1 ? " was" : "es were");
    else if (overview->ending == RUN_RECORDER_FAILED)
        buffer_text(out, "; the recorder failed and stopped early");
    else if (overview->lacks_last_events)
        buffer_text(out, "; the recorder stopped without the last events");
    buffer_text(out, "\n");
    if (overview->is_header_only)
        write_fitted_lines(out, "          ", HEADER_ONLY_ADVICE, (struct text_style){.columns = columns});
}

static void write_ending(struct buffer *out, const struct overview *overview)
{
    /* After a death, a status of 0 is that of a script around the process. */
    if (overview->ending == RUN_EXITED ||
        (overview->ending == RUN_DIED && overview->exit_code != 0 && overview->exit_code != -1)) {
        buffer_text(out, overview->ending == RUN_DIED ? "Ended:    the process died"
                                                      : "Ended:    the process exited");
        write_exit_phrase(out, &(struct exit_cause){.status = overview->exit_code}, false);
        buffer_text(out, "\n");
    }
}

static void write_left_out(struct buffer *out, const struct profile *profile)
{
    uint64_t whole = profile->weight + profile->left_out;
    const char *unit = cost_heading(profile->metric);
    buffer_format(out, "Filter:   %.1f%% (%s%s of %s%s) is left out by %s; percentages are of the rest",
                  percent(profile->left_out, whole), cost_text(profile->metric, profile->left_out).text, unit,
                  cost_text(profile->metric, whole).text, unit, profile->narrowed_by);
    buffer_text(out,
                profile->is_only_user_code
                    ? ". Other code is charged to the nearest caller in yours, and left out if it has none\n"
                    : "\n");
}

static void write_requests(struct buffer *out, const struct request_table *requests)
{
    buffer_format(out, "Requests: %s", grouped(requests->count).text);
    if (requests->is_filtered)
        buffer_format(out, " match%s %s, and all other cost is left out", requests->count == 1 ? "es" : "",
                      (const char *)requests->filter.data);
    if (requests->untied_count > 0)
        buffer_format(
            out, "; the trace %s the cost of %s (record with `jitstack collect --profile requests`)",
            requests->has_losses ? "lost events, and does not tell" : "does not tell",
            requests->untied_count == requests->count ? "any" : grouped(requests->untied_count).text);
    else if (requests->has_losses)
        buffer_text(out, "; the trace lost events, so some requests and some of their cost can be missing");
    buffer_text(out, "\n");
}

/* Only a paragraph of advice is fitted to `columns`. */
static void write_trace_lines(struct buffer *out, struct subject subject, const struct frame_counts *frames,
                              size_t columns)
{
    const struct overview *overview = subject.overview;
    buffer_text(out, "Trace:    ");
    escape_text(out, ESCAPE_TERMINAL, overview->files.items[0].name);
    if (overview->files.count > 1)
        buffer_format(out, " and %zu more file%s", overview->files.count - 1,
                      plural(overview->files.count - 1));
    buffer_format(out, ", %.2f s, %s event%s\n", overview->seconds, grouped(overview->events).text,
                  plural(overview->events));
    write_health(out, overview, frames, columns);
    if (!write_exit_lines(out, subject.profile))
        write_ending(out, overview);
    write_trigger_line(out, subject);
}

static void write_shares(struct buffer *out, const struct frame_counts *frames, const char *kind)
{
    buffer_format(out, "%.1f%% of %s %snamed", percent(frames->exact + frames->inferred, frames->total),
                  grouped(frames->total).text, kind);
    if (frames->inferred)
        buffer_format(out, " (%.1f%% inferred)", percent(frames->inferred, frames->total));
    if (frames->module_only)
        buffer_format(out, ", %.1f%% with only a module", percent(frames->module_only, frames->total));
    if (frames->unknown)
        buffer_format(out, ", %.1f%% unknown", percent(frames->unknown, frames->total));
}

/* Native code is mostly shipped without names, which must not pass for a failure to name managed code. A
 * frame in no known module may be managed, so it counts as that. */
static void write_frames(struct buffer *out, const struct frame_counts *frames)
{
    uint64_t native = frames->named_native + frames->by_cause[CAUSE_NATIVE];
    struct frame_counts managed = {
        .total = frames->total - native,
        .exact = frames->exact - (frames->named_native - frames->inferred_native),
        .inferred = frames->inferred - frames->inferred_native,
        .module_only = frames->module_only - min_u64(frames->by_cause[CAUSE_NATIVE], frames->module_only),
        .unknown = frames->unknown};
    buffer_text(out, "Frames:   ");
    if (native > 0 && managed.total > frames->by_cause[CAUSE_OUTSIDE]) {
        write_shares(out, &managed, "managed frames ");
        buffer_format(out, "; %.1f%% of %s native frames named", percent(frames->named_native, native),
                      grouped(native).text);
    } else {
        write_shares(out, frames, "");
    }
    buffer_text(out, "\n");
}

static void write_lines(struct buffer *out, struct subject subject, const struct frame_counts *frames,
                        size_t columns)
{
    const struct overview *overview = subject.overview;
    write_trace_lines(out, subject, frames, columns);
    buffer_text(out, "Shows:    ");
    subject.profile->metric->describe(out, subject.profile, overview);
    buffer_text(out, "\n");
    if (subject.profile->is_async && !subject.profile->metric->is_of_awaits)
        buffer_text(out, "Async:    code that a task runs is shown under its logical callers\n");
    if (subject.profile->requests)
        write_requests(out, subject.profile->requests);
    if (subject.profile->narrowed_by)
        write_left_out(out, subject.profile);
    if (frames->total > 0)
        write_frames(out, frames);
}

void write_verdict(struct buffer *out, struct subject subject, const struct frame_counts *frames)
{
    write_lines(out, subject, frames, PARAGRAPH_WIDTH);
}

static void append_refitted(struct buffer *out, struct buffer *lines, struct text_style style)
{
    write_refitted(out, buffer_string(lines), style);
    out->failed |= lines->failed;
    buffer_deinit(lines);
}

void write_fitted_verdict(struct buffer *out, struct subject subject, struct text_style style)
{
    struct buffer lines = {0};
    write_lines(&lines, subject, &subject.profile->frame_counts, style.columns);
    append_refitted(out, &lines, style);
}

void write_fitted_health(struct buffer *out, struct subject subject, struct text_style style)
{
    struct buffer lines = {0};
    write_trace_lines(&lines, subject, &subject.profile->frame_counts, style.columns);
    append_refitted(out, &lines, style);
}

void write_frame_counts_json(struct json *json, const struct frame_counts *frames)
{
    json_open(json, "frames", '{');
    json_unsigned(json, "total", frames->total);
    json_unsigned(json, "named", frames->exact + frames->inferred);
    json_unsigned(json, "module_only", frames->module_only);
    json_unsigned(json, "unknown", frames->unknown);
    json_close(json, '}');
    json_open(json, "grades", '{');
    json_unsigned(json, "exact", frames->exact);
    json_unsigned(json, "inferred", frames->inferred);
    json_unsigned(json, "ambiguous", frames->by_cause[CAUSE_AMBIGUOUS]);
    json_unsigned(json, "unnamed", frames->module_only + frames->unknown - frames->by_cause[CAUSE_AMBIGUOUS]);
    json_close(json, '}');
}

void write_verdict_json(struct json *json, struct subject subject, const struct frame_counts *frames)
{
    static const char *const samplings[] = {
        [SAMPLING_CPU_TIME] = "cpu_time", [SAMPLING_THREAD_TIME] = "thread_time"};
    const struct overview *overview = subject.overview;
    json_string(json, "format", overview->is_etw ? "etl" : overview->files.items[0].format);
    json_boolean(json, "complete", overview->is_complete);
    static const char *const endings[] = {[RUN_STOPPED] = "stopped",
                                          [RUN_EXITED] = "exited",
                                          [RUN_DIED] = "died",
                                          [RUN_RECORDER_FAILED] = "recorder_failed"};
    json_string(json, "ending", endings[overview->ending]);
    write_first_death_json(json, subject.profile);
    write_trigger_json(json, subject);
    json_string(json, "advice", overview->is_header_only ? HEADER_ONLY_ADVICE : NULL);
    json_unsigned(json, "events", overview->events);
    json_unsigned(json, "events_lost", overview->events_lost);
    json_unsigned(json, "buffers_lost", overview->buffers_lost);
    json_decimal(json, "seconds", overview->seconds, 6);
    json_string(json, "sampling", samplings[overview->sampling]);
    json_string(json, "metric", subject.profile->metric->name);
    json_unsigned(json, "samples", subject.profile->count);
    if (subject.profile->narrowed_by)
        json_unsigned(json, "left_out", subject.profile->left_out);
    if (subject.profile->requests) {
        json_unsigned(json, "requests", subject.profile->requests->count);
        json_unsigned(json, "requests_of_unknown_cost", subject.profile->requests->untied_count);
    }
    if (subject.profile->is_async)
        json_boolean(json, "async", true);
    if (subject.profile->metric->counts_unfinished_waits)
        json_unsigned(json, "unfinished_waits", subject.profile->unfinished_waits);
    json_open(json, "metrics", '[');
    for (size_t i = 0; i < overview->metrics.count; i++)
        json_string(json, NULL, overview->metrics.items[i]->name);
    json_close(json, ']');
    write_frame_counts_json(json, frames);
    json_open(json, "warnings", '[');
    for (size_t i = 0; i < overview->warnings.count; i++)
        json_string(json, NULL, overview->warnings.items[i]);
    json_close(json, ']');
}
