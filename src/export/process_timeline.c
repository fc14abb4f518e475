#include "export/process_timeline.h"
#include "export/exit_text.h"

#include "base/escape.h"
#include "export/await_text.h"
#include "export/verdict.h"
#include "model/exit_order.h"
#include "model/wait_chain.h"

#include <stdio.h>

enum {
    MOST_WAITS = 3,
    SHARE_SHOWN = 20, /* what takes less than a twentieth of the time is left out */
};

/* What a process's threads did before it exited. */
struct exit_story {
    uint32_t process;
    struct time_span time;
    struct wait_site_list waits; /* only those that are shown */
    uint64_t running_ns;
    struct state_span work; /* of its busiest thread */
};

static bool find_order(struct exit_order *order, const struct state_writer *writer,
                       struct process_choice choice)
{
    return exit_order_find(order, writer->stacks->timeline, choice.is_taken, choice.count, writer->span,
                           writer->overview->ticks_per_second);
}

static void keep_leading_waits(struct wait_site_list *list, uint64_t least_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->sites.count && kept < MOST_WAITS; i++)
        if (list->sites.items[i].ns >= least_ns &&
            (kept == 0 || list->sites.items[i].rank != RANK_UNEXPLAINED))
            list->sites.items[kept++] = list->sites.items[i];
    list->sites.count = kept;
}

struct group_list {
    VECTOR(struct wait_group) groups;
};

static bool add_waits_of_thread(struct group_list *list, const struct thread_times *times, uint32_t thread,
                                struct time_span time)
{
    size_t count;
    const struct history_entry *entries = thread_history_entries(&times->history, thread, &count);
    for (size_t i = 0; i < count; i++) {
        struct state_span wait = entries[i].wait;
        double ticks =
            (double)(waits_for_disk(&wait) ? entries[i].disk_ticks : (uint64_t)(wait.end - wait.start));
        double length = (double)(wait.end - wait.start);
        wait.start = max_i64(wait.start, time.from);
        wait.end = min_i64(wait.end, time.until);
        if (!span_is_empty(&wait) && wait.reason != WAIT_FOR_WORK &&
            !vector_push(&list->groups,
                         (struct wait_group){
                             .longest = wait,
                             .ns = thread_times_ns(times, ticks * (double)(wait.end - wait.start) / length),
                             .count = 1}))
            return false;
    }
    return true;
}

static bool find_story(struct exit_story *story, const struct state_writer *writer,
                       const struct exit_order *order, size_t index)
{
    const struct thread_times *times = writer->times;
    const struct process_end *ends = order->ends.items;
    const struct process *process = timeline_process(writer->stacks->timeline, ends[index].process);
    int64_t from = order->is_shutdown ? ends[order->first_of_shutdown].time : order->first_activity;
    *story = (struct exit_story){.process = ends[index].process,
                                 .time = {max_i64(from, process->start_time), ends[index].time}};
    struct group_list list = {0};
    double most_running = 0;
    bool ok = true;
    for (uint32_t thread = 0; ok && thread < times->threads.count; thread++) {
        struct thread_activity activity;
        if (writer->stacks->threads.items[thread].process != story->process ||
            !times->threads.items[thread].is_selected)
            continue;
        ok = add_waits_of_thread(&list, times, thread, story->time) &&
             thread_history_sum_up(&times->history, thread, story->time, &activity);
        story->running_ns += ok ? thread_times_ns(times, activity.ticks[STATE_RUNNING]) : 0;
        if (ok && activity.ticks[STATE_RUNNING] > most_running) {
            most_running = activity.ticks[STATE_RUNNING];
            story->work = state_span_of(thread, STATE_RUNNING, story->time.from, story->time.until);
            story->work.node = activity.work_node;
        }
    }
    ok = ok &&
         wait_sites_rank(&story->waits, times, list.groups.items, list.groups.count, (struct wait_choice){0});
    keep_leading_waits(&story->waits, ns_between(writer, story->time.from, story->time.until) / SHARE_SHOWN);
    vector_free(&list.groups);
    return ok;
}

static void write_story(struct state_writer *writer, const struct exit_order *order, size_t index)
{
    struct exit_story story;
    writer->sentence.failed |= !find_story(&story, writer, order, index);
    uint64_t length = ns_between(writer, story.time.from, story.time.until);
    bool shows_work =
        story.running_ns > 0 && (story.running_ns >= length / SHARE_SHOWN || story.waits.sites.count == 0);
    if (shows_work || story.waits.sites.count > 0) {
        buffer_text(writer->out, "\n");
        say(writer, "What ");
        say_process(writer, story.process);
        say(writer, " did in the ");
        say_duration(writer, length);
        say(writer, " before it exited");
        end_sentence(writer, "");
    }
    for (size_t i = 0; i < story.waits.sites.count; i++)
        write_wait_site(writer, &story.waits.sites.items[i]);
    if (shows_work) {
        char prefix[64];
        snprintf(prefix, sizeof prefix, "%10s  ", duration_text(story.running_ns).text);
        say(writer, "running, most of all ");
        say_thread(writer, story.work.thread, story.process);
        say_place(writer, story.work.node);
        end_sentence(writer, prefix);
    }
    vector_free(&story.waits.sites);
}

static void write_exit_line(struct state_writer *writer, const struct exit_order *order, size_t index,
                            const char *label)
{
    const struct process_end *end = &order->ends.items[index];
    say_process(writer, end->process);
    bool has_died = timeline_process(writer->stacks->timeline, end->process)->ending == RUN_DIED;
    buffer_format(&writer->sentence, " %s at %.3f s", has_died ? "died" : "exited",
                  seconds_at(writer, end->time));
    if (index > 0) {
        say(writer, ", ");
        say_duration(writer, ns_between(writer, end[-1].time, end->time));
        say(writer, " after ");
        say_process(writer, end[-1].process);
    }
    end_sentence(writer, label);
}

static void say_survivors(struct state_writer *writer, const struct exit_order *order)
{
    size_t count = order->ends.count - order->exit_count;
    uint64_t ns = ns_between(writer, order->ends.items[order->exit_count - 1].time, writer->span.until - 1);
    if (count == 0) {
        say(writer, "none was left");
        return;
    }
    buffer_format(&writer->sentence, "%s %s still alive ", grouped(count).text, count == 1 ? "was" : "were");
    if (ns > 0) {
        say_duration(writer, ns);
        say(writer, " later, ");
    }
    say(writer, "at the end");
}

static void write_summary(struct state_writer *writer, const struct exit_order *order)
{
    size_t last = order->exit_count - 1;
    if (order->is_shutdown) {
        int64_t start = order->ends.items[order->first_of_shutdown].time;
        buffer_format(&writer->sentence, "%s processes exited in ",
                      grouped(order->exit_count - order->first_of_shutdown).text);
        say_duration(writer, ns_between(writer, start, order->ends.items[last].time));
        buffer_format(&writer->sentence, ", from %.3f s on; ", seconds_at(writer, start));
        say_survivors(writer, order);
        end_sentence(writer, "Shutdown: ");
    }
    write_exit_line(writer, order, last, "Last:     ");
    if (order->is_shutdown && order->slowest != last)
        write_exit_line(writer, order, order->slowest, "Slowest:  ");
}

void write_shutdown_summary(struct state_writer *writer, struct process_choice choice)
{
    struct exit_order order = {0};
    writer->sentence.failed |= !find_order(&order, writer, choice);
    if (order.is_shutdown) {
        buffer_text(writer->out, "\n");
        write_summary(writer, &order);
        say(writer, "`jitstack timeline` has every exit, and what the last process was doing");
        end_sentence(writer, "          ");
    }
    vector_free(&order.ends);
}

static bool is_unfinished(const void *context, const struct state_span *wait)
{
    (void)context;
    return wait->is_unfinished;
}

/* A process that hangs never exits, so it is none of those above. */
static bool find_last_waits(struct wait_site_list *list, const struct state_writer *writer)
{
    const struct thread_times *times = writer->times;
    bool ok = wait_sites_rank(list, times, times->groups.all.items, times->groups.all.count,
                              (struct wait_choice){is_unfinished, NULL});
    keep_leading_waits(list,
                       ns_between(writer, writer->span.from, writer->span.until) / SHARE_SHOWN / SHARE_SHOWN);
    while (list->sites.count > 0 && vector_last(&list->sites)->rank > RANK_DELIBERATE)
        list->sites.count--;
    return ok;
}

static void write_last_waits(struct state_writer *writer)
{
    struct wait_site_list list = {0};
    writer->sentence.failed |= !find_last_waits(&list, writer);
    buffer_text(writer->out, list.sites.count > 0 ? "\nStill waiting at the end\n" : "");
    for (size_t i = 0; i < list.sites.count; i++)
        write_wait_site(writer, &list.sites.items[i]);
    vector_free(&list.sites);
}

static void write_process_row(struct state_writer *writer, const struct exit_order *order,
                              const struct process_end *end)
{
    const struct process *process = timeline_process(writer->stacks->timeline, end->process);
    char start[32] = "before";
    char exit[32] = "alive";
    struct duration_text pause = {""};
    if (process->start_time != INT64_MIN)
        snprintf(start, sizeof start, "%.3f s", seconds_at(writer, process->start_time));
    if (end->time != INT64_MAX)
        snprintf(exit, sizeof exit, "%.3f s", seconds_at(writer, end->time));
    if (end->time != INT64_MAX && end > order->ends.items)
        pause = duration_text(ns_between(writer, end[-1].time, end->time));
    char prefix[128];
    snprintf(prefix, sizeof prefix, "%12s %12s %9s  ", start, exit, pause.text);
    say_process(writer, end->process);
    const struct timeline *timeline = writer->stacks->timeline;
    uint32_t ancestor = process_table_find(&timeline->processes, process->ancestor_pid, process->start_time);
    if (process->ending != RUN_ENDING_UNKNOWN && process->ancestor_pid != NO_ID && ancestor != NO_ID) {
        say(writer, ", under ");
        say_process(writer, ancestor);
    }
    if (end->time != INT64_MAX && has_noted_death(process)) {
        say(writer, ",");
        write_death_words(&writer->sentence, timeline, process);
    } else if (end->time != INT64_MAX && process->ending == RUN_DIED) {
        say(writer, ", killed or crashed");
    }
    if (end->time != INT64_MAX && process->has_exit_code && process->exit_code != 0) {
        say(writer, ", status ");
        say_exit_code(writer, process->exit_code);
    }
    end_sentence(writer, prefix);
}

static void write_processes(struct state_writer *writer, const struct exit_order *order)
{
    size_t unchanged = 0;
    buffer_text(writer->out, "\n");
    say(writer, "Process");
    end_sentence(writer, "       Start         Exit     Pause  ");
    for (const struct process_end *end = order->ends.items; end < vector_end(&order->ends); end++) {
        bool is_unchanged = end->time == INT64_MAX &&
                            timeline_process(writer->stacks->timeline, end->process)->start_time == INT64_MIN;
        if (is_unchanged && order->ends.count > 1)
            unchanged++;
        else
            write_process_row(writer, order, end);
    }
    if (unchanged == 0)
        return;
    buffer_format(&writer->sentence, "%s process%s alive from the start to the end:", grouped(unchanged).text,
                  unchanged == 1 ? " was" : "es were");
    for (const struct process_end *end = order->ends.items + order->exit_count;
         end < vector_end(&order->ends); end++) {
        if (timeline_process(writer->stacks->timeline, end->process)->start_time != INT64_MIN)
            continue;
        say(writer, " ");
        say_process(writer, end->process);
        say(writer, --unchanged > 0 ? "," : "");
    }
    buffer_text(writer->out, "\n");
    end_sentence(writer, "");
}

static void write_pauses(struct state_writer *writer, const struct runtime_summary *runtime)
{
    buffer_text(writer->out, "\n");
    say(writer, "GC paused ");
    say_process(writer, runtime->process);
    buffer_format(&writer->sentence, " %s time%s, for ", grouped(runtime->pause_count).text,
                  plural(runtime->pause_count));
    say_duration(writer, runtime->pause_ns);
    say(writer, runtime->pause_count > MAX_LONGEST_PAUSES ? "; the longest pauses:" : ":");
    end_sentence(writer, "");
    for (size_t i = 0; i < min_u64(runtime->pause_count, MAX_LONGEST_PAUSES); i++)
        buffer_format(writer->out, "%10s  at %.3f s\n", duration_text(runtime->longest_pauses[i].ns).text,
                      seconds_at(writer, runtime->longest_pauses[i].start));
}

static void write_missing_switches(struct state_writer *writer, const struct exit_order *order)
{
    if (order->exit_count > 0 && writer->times->source == STATES_FROM_WAIT_EVENTS &&
        writer->overview->is_etw) {
        say(writer, "Without context switches, the trace cannot show what it waited for. `jitstack "
                    "wpr-profile` records them.");
        end_sentence(writer, "          ");
    }
}

static void write_stories(struct state_writer *writer, const struct exit_order *order)
{
    if (order->exit_count > 0)
        write_story(writer, order, order->exit_count - 1);
    if (order->is_shutdown && order->slowest != order->exit_count - 1)
        write_story(writer, order, order->slowest);
}

void write_shutdown_stories(struct state_writer *writer, struct process_choice choice)
{
    struct exit_order order = {0};
    writer->sentence.failed |= !find_order(&order, writer, choice);
    if (order.is_shutdown) {
        write_missing_switches(writer, &order);
        write_stories(writer, &order);
    }
    vector_free(&order.ends);
}

static void write_text(struct state_writer *writer, struct subject subject, const struct exit_order *order)
{
    write_fitted_health(writer->out, subject, writer->style);
    if (order->first_activity - writer->span.from > (writer->span.until - writer->span.from) / 2) {
        buffer_format(&writer->sentence, "nothing is recorded before %.3f s; the rest is ",
                      seconds_at(writer, order->first_activity));
        say_duration(writer, ns_between(writer, order->first_activity, writer->span.until - 1));
        end_sentence(writer, "Active:   ");
    }
    if (order->exit_count > 0)
        write_summary(writer, order);
    write_missing_switches(writer, order);
    write_deadlocks(writer);
    write_stories(writer, order);
    write_last_waits(writer);
    write_pending_awaits(writer, MOST_WAITS);
    write_processes(writer, order);
    for (size_t i = 0; i < subject.profile->runtimes.count; i++)
        if (subject.profile->runtimes.items[i].pause_count > 0)
            write_pauses(writer, &subject.profile->runtimes.items[i]);
}

static void write_time_json(const struct state_writer *writer, struct json *json, const char *key,
                            int64_t time)
{
    if (time == INT64_MIN || time == INT64_MAX)
        json_string(json, key, NULL);
    else
        json_decimal(json, key, seconds_at(writer, time), 6);
}

static void write_identity_json(const struct state_writer *writer, struct json *json, uint32_t index)
{
    const struct process *process = timeline_process(writer->stacks->timeline, index);
    json_unsigned(json, "pid", process->pid);
    json_string(json, "name",
                process->name == NO_ID ? NULL : timeline_string(writer->stacks->timeline, process->name));
}

static void write_story_json(struct state_writer *writer, struct json *json, const char *key,
                             const struct exit_order *order, size_t index)
{
    if (index >= order->exit_count) {
        json_string(json, key, NULL);
        return;
    }
    struct exit_story story;
    writer->sentence.failed |= !find_story(&story, writer, order, index);
    json_open(json, key, '{');
    write_identity_json(writer, json, story.process);
    write_time_json(writer, json, "from", story.time.from);
    write_time_json(writer, json, "exit", story.time.until);
    json_unsigned(json, "running_ns", story.running_ns);
    write_wait_sites_json(writer, json, "waits", story.waits.sites.items, story.waits.sites.count);
    json_close(json, '}');
    vector_free(&story.waits.sites);
}

static void write_json(struct state_writer *writer, struct subject subject, const struct exit_order *order)
{
    struct json json = {.out = writer->out};
    json_open(&json, NULL, '{');
    write_verdict_json(&json, subject, &subject.profile->frame_counts);
    write_time_json(writer, &json, "shutdown_from",
                    order->is_shutdown ? order->ends.items[order->first_of_shutdown].time : INT64_MIN);
    write_story_json(writer, &json, "last", order, order->exit_count - 1);
    write_story_json(writer, &json, "slowest", order, order->is_shutdown ? order->slowest : SIZE_MAX);
    struct wait_site_list list = {0};
    writer->sentence.failed |= !find_last_waits(&list, writer);
    write_wait_sites_json(writer, &json, "still_waiting", list.sites.items, list.sites.count);
    vector_free(&list.sites);
    json_open(&json, "processes", '[');
    for (const struct process_end *end = order->ends.items; end < vector_end(&order->ends); end++) {
        const struct process *process = timeline_process(writer->stacks->timeline, end->process);
        json_open(&json, NULL, '{');
        write_identity_json(writer, &json, end->process);
        if (process->parent_pid != NO_ID)
            json_decimal(&json, "parent_pid", process->parent_pid, 0);
        else
            json_string(&json, "parent_pid", NULL);
        write_time_json(writer, &json, "start", process->start_time);
        write_time_json(writer, &json, "exit", end->time);
        if (process->has_exit_code && end->time != INT64_MAX)
            json_decimal(&json, "exit_code", process->exit_code, 0);
        else
            json_string(&json, "exit_code", NULL);
        write_death_json(&json, writer->stacks->timeline, end->time != INT64_MAX ? process : NULL);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "pauses", '[');
    for (const struct runtime_summary *runtime = subject.profile->runtimes.items;
         runtime < vector_end(&subject.profile->runtimes); runtime++) {
        for (size_t i = 0; i < min_u64(runtime->pause_count, MAX_LONGEST_PAUSES); i++) {
            json_open(&json, NULL, '{');
            write_identity_json(writer, &json, runtime->process);
            write_time_json(writer, &json, "start", runtime->longest_pauses[i].start);
            json_unsigned(&json, "ns", runtime->longest_pauses[i].ns);
            json_close(&json, '}');
        }
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

bool write_process_timeline(struct buffer *out, struct subject subject, struct process_choice choice,
                            struct text_style style, bool as_json)
{
    struct state_writer writer = state_writer_for(out, subject, style);
    struct exit_order order = {0};
    bool ok = find_order(&order, &writer, choice);
    if (ok)
        (as_json ? write_json : write_text)(&writer, subject, &order);
    vector_free(&order.ends);
    return state_writer_finish(&writer) && ok;
}
