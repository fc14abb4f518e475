#include "export/runtime_info.h"

#include "base/escape.h"
#include "base/search.h"

static double seconds_at(const struct overview *overview, int64_t time)
{
    return ((double)time - (double)overview->start_ticks) / (double)overview->ticks_per_second;
}

/* Of the longest pauses it keeps only the first. */
static void add_summary(struct runtime_summary *sum, const struct runtime_summary *part)
{
    sum->has_gcs |= part->has_gcs;
    sum->has_pauses |= part->has_pauses;
    sum->gc_count += part->gc_count;
    for (size_t i = 0; i < GC_GENERATIONS; i++)
        sum->gcs_by_generation[i] += part->gcs_by_generation[i];
    sum->pause_ns = add_saturating(sum->pause_ns, part->pause_ns);
    if (part->longest_pauses[0].ns > sum->longest_pauses[0].ns)
        sum->longest_pauses[0] = part->longest_pauses[0];
    sum->has_jit_methods |= part->has_jit_methods;
    sum->has_jit_time |= part->has_jit_time;
    sum->jit_methods += part->jit_methods;
    sum->jit_ns = add_saturating(sum->jit_ns, part->jit_ns);
    sum->has_thread_pool |= part->has_thread_pool;
    sum->starvation_adjustments += part->starvation_adjustments;
    sum->blocking_adjustments += part->blocking_adjustments;
    if (part->most_workers > sum->most_workers)
        sum->most_workers = part->most_workers;
    if (part->exception_count > 0 &&
        (sum->exception_count == 0 || part->last_exception.time > sum->last_exception.time))
        sum->last_exception = part->last_exception;
    sum->has_exceptions |= part->has_exceptions;
    sum->exception_count += part->exception_count;
}

static struct runtime_summary sum_up(const struct profile *profile, uint32_t process)
{
    struct runtime_summary sum = {.process = process};
    const struct runtime_summary *parts = profile->runtimes.items;
    size_t first = 0;
    if (process != NO_ID)
        COUNT_LEADING(first, profile->runtimes.count, i, parts[i].process < process);
    for (size_t i = first; i < profile->runtimes.count && (process == NO_ID || parts[i].process == process);
         i++)
        add_summary(&sum, &parts[i]);
    return sum;
}

static void write_known(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_unsigned(json, key, value);
    else
        json_string(json, key, NULL);
}

static void write_time(struct json *json, const char *key, const struct overview *overview, int64_t time)
{
    if (time == INT64_MIN || time == INT64_MAX)
        json_string(json, key, NULL);
    else
        json_decimal(json, key, seconds_at(overview, time), 6);
}

static const char *text_or_null(const struct profile *profile, uint32_t text)
{
    return text == NO_ID ? NULL : intern_string(&profile->stacks->texts, text);
}

static void write_exception_json(struct json *json, struct subject subject, const struct runtime_summary *sum)
{
    if (sum->exception_count == 0) {
        json_string(json, "last_exception", NULL);
        return;
    }
    json_open(json, "last_exception", '{');
    write_time(json, "time", subject.overview, sum->last_exception.time);
    write_known(json, "tid", sum->last_exception.tid != UINT64_MAX, sum->last_exception.tid);
    json_string(json, "type", text_or_null(subject.profile, sum->last_exception.type));
    json_string(json, "message", text_or_null(subject.profile, sum->last_exception.message));
    json_close(json, '}');
}

void write_runtime_json(struct json *json, struct subject subject, uint32_t process)
{
    static const char *const generations[GC_GENERATIONS] = {"gc_gen0_count", "gc_gen1_count",
                                                            "gc_gen2_count"};
    struct runtime_summary sum = sum_up(subject.profile, process);
    json_open(json, "runtime", '{');
    write_known(json, "gc_count", sum.has_gcs, sum.gc_count);
    for (size_t i = 0; i < GC_GENERATIONS; i++)
        write_known(json, generations[i], sum.has_gcs, sum.gcs_by_generation[i]);
    write_known(json, "gc_pause_ns", sum.has_pauses, sum.pause_ns);
    write_known(json, "gc_longest_pause_ns", sum.has_pauses, sum.longest_pauses[0].ns);
    write_known(json, "jit_methods", sum.has_jit_methods, sum.jit_methods);
    write_known(json, "jit_ns", sum.has_jit_time, sum.jit_ns);
    write_known(json, "pool_starvation_adjustments", sum.has_thread_pool, sum.starvation_adjustments);
    write_known(json, "pool_blocking_adjustments", sum.has_thread_pool, sum.blocking_adjustments);
    write_known(json, "exception_count", sum.has_exceptions, sum.exception_count);
    write_exception_json(json, subject, &sum);
    json_close(json, '}');
}

static enum run_ending ending_of(const struct process *process)
{
    return process->ending == RUN_ENDING_UNKNOWN && process->exit_time != INT64_MAX ? RUN_EXITED
                                                                                    : process->ending;
}

void write_life_json(struct json *json, const struct overview *overview, const struct process *process)
{
    static const char *const endings[] = {[RUN_STOPPED] = "stopped",
                                          [RUN_EXITED] = "exited",
                                          [RUN_DIED] = "died",
                                          [RUN_RECORDER_FAILED] = "recorder_failed"};
    write_known(json, "parent_pid", process->parent_pid != NO_ID, process->parent_pid);
    write_time(json, "start", overview, process->start_time);
    write_time(json, "exit", overview, process->exit_time);
    write_known(json, "exit_code", process->has_exit_code, (uint32_t)process->exit_code);
    json_string(json, "ending", endings[ending_of(process)]);
}

/* Not with %f, whose decimal point follows the locale of the program that uses the library. */
static void write_thousandths(struct buffer *out, uint64_t thousandths, const char *unit)
{
    buffer_format(out, "%s.%03u %s", grouped(thousandths / 1000).text, (unsigned)(thousandths % 1000), unit);
}

static void write_duration(struct buffer *out, uint64_t ns)
{
    bool is_long = ns >= 1000000000;
    write_thousandths(out, ns / (is_long ? 1000000 : 1000), is_long ? "s" : "ms");
}

static void write_moment(struct buffer *out, const struct overview *overview, int64_t time)
{
    double ms = seconds_at(overview, time) * 1000 + 0.5;
    buffer_text(out, " at ");
    write_thousandths(out, ms < 0 ? 0 : ms < 0x1p63 ? (uint64_t)ms : INT64_MAX, "s");
}

static void write_gc_line(struct buffer *out, const struct overview *overview,
                          const struct runtime_summary *sum)
{
    buffer_format(out, "  %12s  GC%s", grouped(sum->gc_count).text, plural(sum->gc_count));
    if (sum->gc_count > 0)
        buffer_format(out, " (%s of gen 2)", grouped(sum->gcs_by_generation[2]).text);
    if (sum->pause_ns > 0) {
        buffer_text(out, "; paused ");
        write_duration(out, sum->pause_ns);
        buffer_text(out, ", longest ");
        write_duration(out, sum->longest_pauses[0].ns);
        write_moment(out, overview, sum->longest_pauses[0].start);
    }
    buffer_text(out, "\n");
}

void write_runtime_text(struct buffer *out, struct subject subject)
{
    struct runtime_summary sum = sum_up(subject.profile, NO_ID);
    uint64_t adjustments = sum.starvation_adjustments + sum.blocking_adjustments;
    if (sum.has_gcs || sum.has_jit_methods || adjustments > 0 || sum.exception_count > 0)
        buffer_text(out, "\nRuntime\n");
    if (sum.has_gcs)
        write_gc_line(out, subject.overview, &sum);
    if (sum.has_jit_methods) {
        buffer_format(out, "  %12s  method%s compiled", grouped(sum.jit_methods).text,
                      plural(sum.jit_methods));
        if (sum.has_jit_time) {
            buffer_text(out, " in ");
            write_duration(out, sum.jit_ns);
        }
        buffer_text(out, "\n");
    }
    if (adjustments > 0)
        buffer_format(out, "  %12s  thread pool change%s for starvation or blocking, up to %s worker%s\n",
                      grouped(adjustments).text, plural(adjustments), grouped(sum.most_workers).text,
                      plural(sum.most_workers));
    if (sum.exception_count > 0) {
        buffer_format(out, "  %12s  exception%s, the last", grouped(sum.exception_count).text,
                      plural(sum.exception_count));
        write_moment(out, subject.overview, sum.last_exception.time);
        buffer_text(out, sum.last_exception.type == NO_ID ? "" : ": ");
        escape_text(out, ESCAPE_TERMINAL,
                    intern_string(&subject.profile->stacks->texts, sum.last_exception.type));
        buffer_text(out, "\n");
    }
}

void write_life_text(struct buffer *out, const struct overview *overview, const struct process *process)
{
    if (process->start_time != INT64_MIN) {
        buffer_text(out, ", started");
        write_moment(out, overview, process->start_time);
        if (process->parent_pid != NO_ID)
            buffer_format(out, " by %u", process->parent_pid);
    }
    if (process->exit_time == INT64_MAX)
        return;
    buffer_text(out, process->ending == RUN_DIED ? ", died" : ", exited");
    write_moment(out, overview, process->exit_time);
    if (process->has_exit_code) /* Windows' own codes are known in hexadecimal */
        buffer_format(out, process->exit_code < 0 ? " with 0x%08x" : " with %u",
                      (unsigned)process->exit_code);
}
