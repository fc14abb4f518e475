#include "export/thread_table.h"

#include "base/escape.h"
#include "export/await_text.h"
#include "export/verdict.h"
#include "export/why_empty.h"
#include "model/wait_chain.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    NARROW_COLUMNS = 100,     /* below it, what a thread is doing gets a line of its own */
    SHARE_OF_LIFE_SHOWN = 20, /* a wait is shown from a twentieth of its thread's life on */
};

static const char DETAIL_INDENT[] = "           ";

struct thread_row {
    uint32_t thread;
    uint32_t process;
    uint64_t tid;
    uint64_t process_running_ns;
    uint64_t busy_ns;           /* all but idle time, and waits of which nothing is known */
    struct wait_site main_wait; /* has no count if there is none */
};

struct thread_rows {
    VECTOR(struct thread_row) rows;
};

static int compare_groups(const void *left, const void *right)
{
    const struct wait_group *a = left;
    const struct wait_group *b = right;
    return a->longest.thread != b->longest.thread ? COMPARE(a->longest.thread, b->longest.thread)
                                                  : COMPARE(a->longest.start, b->longest.start);
}

static int compare_rows(const void *left, const void *right)
{
    const struct thread_row *a = left;
    const struct thread_row *b = right;
    return a->process_running_ns != b->process_running_ns
               ? COMPARE(b->process_running_ns, a->process_running_ns)
           : a->process != b->process ? COMPARE(a->process, b->process)
           : a->busy_ns != b->busy_ns ? COMPARE(b->busy_ns, a->busy_ns)
                                      : COMPARE(a->tid, b->tid);
}

/* The longest, whatever its rank, unless nothing is known of it. */
static bool find_main_wait(struct thread_row *row, const struct thread_times *times,
                           const struct wait_group *groups, size_t count)
{
    struct wait_site_list list = {0};
    bool ok = wait_sites_rank(&list, times, groups, count, (struct wait_choice){0});
    for (size_t i = 0; i < list.sites.count && list.sites.items[i].rank != RANK_UNEXPLAINED; i++) {
        row->busy_ns += list.sites.items[i].ns;
        if (list.sites.items[i].ns > row->main_wait.ns)
            row->main_wait = list.sites.items[i];
    }
    vector_free(&list.sites);
    return ok;
}

static bool list_threads(struct thread_rows *list, const struct state_writer *writer)
{
    const struct thread_times *times = writer->times;
    size_t group_count = 0;
    struct wait_group *groups = allocate_zeroed(times->groups.all.count, sizeof *groups);
    uint64_t *running = allocate_zeroed(writer->stacks->timeline->processes.processes.count, sizeof *running);
    bool ok = groups && running;
    for (size_t i = 0; ok && i < times->groups.all.count; i++)
        if (!times->groups.all.items[i].has_other_threads)
            groups[group_count++] = times->groups.all.items[i];
    if (ok)
        sort_items(groups, group_count, sizeof *groups, compare_groups);
    size_t end = 0;
    for (uint32_t thread = 0; ok && thread < times->threads.count; thread++) {
        const struct thread_totals *totals = thread_times_of(times, thread);
        const struct stack_thread *known = &writer->stacks->threads.items[thread];
        size_t first = end;
        while (end < group_count && groups[end].longest.thread == thread)
            end++;
        if (!totals || !totals->is_selected)
            continue;
        struct thread_row row = {.thread = thread,
                                 .process = known->process,
                                 .tid = known->tid,
                                 .busy_ns = totals->ns[STATE_RUNNING] + totals->ns[STATE_READY]};
        running[row.process] += totals->ns[STATE_RUNNING];
        ok = find_main_wait(&row, times, groups + first, end - first) && vector_push(&list->rows, row);
    }
    for (size_t i = 0; ok && i < list->rows.count; i++)
        list->rows.items[i].process_running_ns = running[list->rows.items[i].process];
    vector_sort(&list->rows, compare_rows);
    free(groups);
    free(running);
    return ok;
}

/* Empty if the thread is not alive at the instant. Switches do not tell where a thread runs, so a running one
 * gets the stack of its samples. */
static struct state_span current_of(struct state_writer *writer, uint32_t thread)
{
    struct state_span current = writer->times->threads.items[thread].current;
    bool has_ended =
        writer->times->instant == INT64_MAX && !current.is_unfinished &&
        (writer->times->source != STATES_FROM_SWITCHES || current.end < writer->span.until - 1) &&
        current.end < writer->profile->span.until;
    if (has_ended)
        current.end = current.start;
    struct thread_activity activity;
    if (!span_is_empty(&current) && current.state == STATE_RUNNING && current.node == ROOT_NODE) {
        writer->sentence.failed |= !thread_history_sum_up(
            &writer->times->history, thread, (struct time_span){current.start, current.end}, &activity);
        current.node = activity.work_node;
    }
    return current;
}

static struct duration_text time_cell(const struct state_writer *writer, const struct thread_totals *totals,
                                      enum thread_state state)
{
    return !writer->times->has_state[state] ? (struct duration_text){"-"}
           : totals->ns[state] == 0         ? (struct duration_text){"0"}
                                            : duration_text(totals->ns[state]);
}

static void say_current(struct state_writer *writer, const struct thread_totals *totals,
                        const struct state_span *current)
{
    int64_t instant = writer->times->instant;
    if (!span_is_empty(current)) {
        say_activity(writer, current);
        if (current->state == STATE_BLOCKED && current->reason != WAIT_FOR_WORK) {
            say(writer, instant == INT64_MAX ? ", for " : ", in a wait of ");
            say_duration(writer, span_ns(writer->times, current));
        }
    } else if (instant < totals->life.from) {
        say(writer, "not there yet");
    } else if (instant < totals->life.until) {
        say(writer, "not known");
    } else {
        buffer_format(&writer->sentence, "%s at %.3f s",
                      writer->times->source == STATES_FROM_SWITCHES ? "exited" : "last seen",
                      seconds_at(writer, totals->life.until));
    }
}

static void write_row(struct state_writer *writer, const struct thread_row *row)
{
    const struct thread_totals *totals = &writer->times->threads.items[row->thread];
    const char *name = timeline_thread_name(writer->stacks->timeline, row->process, row->tid);
    struct state_span current = current_of(writer, row->thread);
    char figures[128];
    snprintf(figures, sizeof figures, "%9" PRId64 " %9s %9s %9s  ", (int64_t)row->tid,
             time_cell(writer, totals, STATE_RUNNING).text, time_cell(writer, totals, STATE_READY).text,
             time_cell(writer, totals, STATE_BLOCKED).text);
    say_trace_text(writer, name);
    if (writer->style.columns && writer->style.columns < NARROW_COLUMNS) {
        end_sentence(writer, figures);
        say_current(writer, totals, &current);
        end_sentence(writer, DETAIL_INDENT);
    } else {
        say(writer, *name ? ": " : "");
        say_current(writer, totals, &current);
        end_sentence(writer, figures);
    }
    if (!span_is_empty(&current) && current.reason != WAIT_FOR_WORK)
        write_chain(writer, &current, DETAIL_INDENT);
    const struct wait_site *wait = &row->main_wait;
    bool is_current = !span_is_empty(&current) && wait->example.start == current.start;
    uint64_t earlier_ns =
        wait->ns - (wait->unfinished_count > 0 ? min_u64(wait->ns, span_ns(writer->times, &current)) : 0);
    if (writer->times->instant != INT64_MAX || wait->count == 0 || is_current ||
        earlier_ns < ns_between(writer, totals->life.from, totals->life.until) / SHARE_OF_LIFE_SHOWN)
        return;
    say(writer, writer->times->groups.has_merged_threads ? "earlier, at least " : "earlier, ");
    say_duration(writer, earlier_ns);
    say(writer, " ");
    say_activity(writer, &wait->example);
    end_sentence(writer, DETAIL_INDENT);
    write_chain(writer, &wait->example, DETAIL_INDENT);
}

static void write_text(struct state_writer *writer, const struct thread_rows *list)
{
    write_deadlocks(writer);
    bool has_many_processes = list->rows.items[0].process != vector_last(&list->rows)->process;
    uint64_t left_out = 0;
    uint32_t process = NO_ID;
    for (const struct thread_row *row = list->rows.items; row < vector_end(&list->rows); row++) {
        /* A machine has thousands of these. */
        if (has_many_processes && row->busy_ns == 0) {
            left_out++;
            continue;
        }
        if (row->process != process) {
            process = row->process;
            buffer_text(writer->out, "\n");
            say_process(writer, process);
            end_sentence(writer, "");
            if (writer->times->instant == INT64_MAX)
                say(writer, "At the end");
            else
                buffer_format(&writer->sentence, "At %.3f s", seconds_at(writer, writer->times->instant));
            end_sentence(writer, "   Thread   Running     Ready   Blocked  ");
        }
        write_row(writer, row);
    }
    if (left_out == 0)
        return;
    buffer_text(writer->out, "\n");
    buffer_format(&writer->sentence,
                  "%s more thread%s never ran, and %s no stack of interest; --process or --json lists all.",
                  grouped(left_out).text, plural(left_out), left_out == 1 ? "has" : "have");
    end_sentence(writer, "");
}

static void write_row_json(struct state_writer *writer, struct json *json, const struct thread_row *row)
{
    const struct thread_totals *totals = &writer->times->threads.items[row->thread];
    struct state_span current = current_of(writer, row->thread);
    json_open(json, NULL, '{');
    write_thread_json(writer, json, row->thread);
    json_decimal(json, "from", seconds_at(writer, totals->life.from), 6);
    json_decimal(json, "to", seconds_at(writer, totals->life.until), 6);
    static const char *const keys[STATE_COUNT] = {"running_ns", "ready_ns", "blocked_ns"};
    for (int state = 0; state < STATE_COUNT; state++) {
        if (writer->times->has_state[state])
            json_unsigned(json, keys[state], totals->ns[state]);
        else
            json_string(json, keys[state], NULL);
    }
    json_unsigned(json, "idle_ns", totals->idle_ns);
    if (span_is_empty(&current))
        json_string(json, "doing", NULL);
    else
        write_span_json(writer, json, "doing", &current);
    if (row->main_wait.count == 0)
        json_string(json, "main_wait", NULL);
    else
        write_span_json(writer, json, "main_wait", &row->main_wait.example);
    json_close(json, '}');
}

bool write_thread_table(struct buffer *out, struct subject subject, struct text_style style, bool as_json,
                        struct error *error)
{
    struct state_writer writer = state_writer_for(out, subject, style);
    struct thread_rows list = {0};
    bool ok = list_threads(&list, &writer);
    if (ok && list.rows.count == 0) {
        ok = error_set(error, ERROR_NOTHING_SELECTED, "no thread to show: %s", why_empty(subject).text);
    } else if (ok && as_json) {
        struct json json = {.out = out};
        json_open(&json, NULL, '{');
        write_verdict_json(&json, subject, &subject.profile->frame_counts);
        json_open(&json, "threads", '[');
        for (size_t i = 0; i < list.rows.count; i++)
            write_row_json(&writer, &json, &list.rows.items[i]);
        json_close(&json, ']');
        write_pending_awaits_json(&writer, &json);
        json_close(&json, '}');
    } else if (ok) {
        write_fitted_verdict(out, subject, style);
        write_text(&writer, &list);
        write_pending_awaits(&writer, SIZE_MAX);
    }
    vector_free(&list.rows);
    return state_writer_finish(&writer) && ok;
}
