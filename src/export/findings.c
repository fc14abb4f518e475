#include "export/findings.h"

#include "base/escape.h"
#include "export/await_text.h"
#include "export/process_timeline.h"
#include "export/text_layout.h"
#include "model/wait_chain.h"

#include <inttypes.h>

enum {
    MOST_CALLERS = 3,
    MOST_WAITS = 4,
    MOST_RUNTIMES = 3,
    LEAST_PERCENT = 2, /* of the time, or of the largest of its kind; less is left out */
    PERCENT_WORTH_ADVICE = 10,
};

static bool is_worth_showing(uint64_t part, uint64_t whole)
{
    return part > 0 && percent(part, whole) >= LEAST_PERCENT;
}

/* The program's own methods, with the time of the framework's code that each of them calls. */
static void write_callers(struct state_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct caller {
        uint64_t ns;
        uint32_t node;
    } *callers = allocate_zeroed(writer->stacks->names.entries.count, sizeof *callers);
    uint64_t in_all = 0;
    uint64_t in_callees = 0;
    if (!callers) {
        writer->out->failed = true;
        return;
    }
    for (const struct profile_row *row = profile->rows.items; row < vector_end(&profile->rows); row++) {
        struct stack_role role = stack_role_of(&writer->times->roles, row->node);
        if (role.site == ROOT_NODE || node_frame(writer->stacks, role.site)->grade > GRADE_INFERRED)
            continue;
        struct caller *caller = &callers[node_frame(writer->stacks, role.site)->name];
        *caller = (struct caller){caller->ns + row->weight, role.site};
        in_all += row->weight;
        in_callees += role.call != ROOT_NODE ? row->weight : 0;
    }
    for (int shown = 0; percent(in_callees, in_all) >= 2 * PERCENT_WORTH_ADVICE && shown < MOST_CALLERS;
         shown++) {
        struct caller *most = callers;
        for (size_t i = 0; i < writer->stacks->names.entries.count; i++)
            most = callers[i].ns > most->ns ? &callers[i] : most;
        if (!is_worth_showing(most->ns, profile->weight))
            break;
        say(writer, shown > 0 ? ", " : "Your methods, with the framework code that they call: ");
        say_method(writer, most->node);
        buffer_format(&writer->sentence, " %.1f%%", percent(most->ns, profile->weight));
        most->ns = 0;
    }
    if (writer->sentence.size > 0) {
        buffer_text(writer->out, "\n");
        end_sentence(writer, "");
    }
    free(callers);
}

/* Sums over the selected threads. */
struct state_sums {
    uint64_t ready_ns;
    uint64_t recording_ready_ns; /* not part of ready_ns */
    uint64_t paused_ns;
    uint64_t idle_ns;
    uint64_t unseen_idle_ns;
    uint64_t idle_threads;
    uint32_t most_ready; /* the thread */
    int64_t first_time;
    int64_t last_time;
};

/* The runtime's sampler wakes a thousand times a second, so it waits for a processor more than any. */
static bool is_recording_thread(const struct thread_times *times, uint32_t thread)
{
    const struct stack_table *stacks = times->roles.stacks;
    const struct stack_thread *known = &stacks->threads.items[thread];
    return strcmp(timeline_thread_name(stacks->timeline, known->process, known->tid), ".NET EventPipe") == 0;
}

static struct state_sums sum_up_states(const struct thread_times *times)
{
    struct state_sums sums = {.most_ready = NO_ID, .first_time = INT64_MAX};
    for (uint32_t thread = 0; thread < times->threads.count; thread++) {
        const struct thread_totals *totals = thread_times_of(times, thread);
        if (!totals || !totals->is_selected)
            continue;
        sums.idle_ns = add_saturating(sums.idle_ns, totals->idle_ns);
        sums.unseen_idle_ns = add_saturating(sums.unseen_idle_ns, totals->unseen_idle_ns);
        sums.idle_threads += totals->idle_ns > 0;
        sums.first_time = min_i64(sums.first_time, totals->life.from);
        sums.last_time = max_i64(sums.last_time, totals->life.until);
        if (is_recording_thread(times, thread)) {
            sums.recording_ready_ns = add_saturating(sums.recording_ready_ns, totals->ns[STATE_READY]);
            continue;
        }
        sums.ready_ns = add_saturating(sums.ready_ns, totals->ns[STATE_READY]);
        if (sums.most_ready == NO_ID ||
            totals->ns[STATE_READY] > times->threads.items[sums.most_ready].ns[STATE_READY])
            sums.most_ready = thread;
    }
    for (const struct wait_group *group = times->groups.all.items; group < vector_end(&times->groups.all);
         group++)
        sums.paused_ns = add_saturating(sums.paused_ns, group->longest.reason == WAIT_PAUSED ? group->ns : 0);
    return sums;
}

/* Such a wait is told with its deadlock. */
static bool is_in_cycle(struct state_writer *writer, const struct wait_site *site)
{
    struct wait_chain chain;
    writer->sentence.failed |= !wait_chain_follow(&chain, writer->times, &site->example);
    return site->count == 1 && chain.is_deadlock &&
           chain.links[chain.count - 1].thread == site->example.thread;
}

/* Whether it has said anything. */
static bool explain_unknown_holder(struct state_writer *writer, const struct state_span *wait)
{
    if (wait->waker != NO_ID || !stack_role_of(&writer->times->roles, wait->node).tells_owner)
        return false;
    if (wait->began_before && wait->is_unfinished)
        say(writer, "its holder is not known, since the runtime tells that only when a wait begins");
    else if (!writer->overview->has_lock_events && !writer->overview->is_etw)
        say(writer, "to see who holds it, record with `jitstack collect --profile contention`");
    else
        return false;
    end_sentence(writer, "            ");
    return true;
}

static void write_leading_waits(struct state_writer *writer, const struct wait_site_list *list,
                                uint64_t length_ns)
{
    size_t shown = 0;
    bool has_shown_lock = false;
    bool has_explained = false;
    for (const struct wait_site *site = list->sites.items; site < vector_end(&list->sites); site++) {
        bool is_lock = site->example.reason == WAIT_LOCK;
        bool is_hottest_lock = is_lock && !has_shown_lock && site->ns >= length_ns / 1000;
        if (site->rank == RANK_UNEXPLAINED ||
            !(is_hottest_lock || (shown < MOST_WAITS && is_worth_showing(site->ns, length_ns))) ||
            is_in_cycle(writer, site))
            continue;
        buffer_text(writer->out, shown++ == 0 ? "\nWaits\n" : "");
        write_wait_site(writer, site);
        if (!has_explained && is_lock && is_worth_showing(site->ns, length_ns))
            has_explained = explain_unknown_holder(writer, &site->example);
        has_shown_lock |= is_lock;
    }
}

static void write_unexplained_waits(struct state_writer *writer, const struct wait_site_list *list,
                                    uint64_t length_ns)
{
    const struct wait_site *longest = NULL;
    uint64_t ns = 0;
    if (writer->times->source ==
        STATES_FROM_THREAD_CLOCKS) /* those are of native threads, mostly the runtime's */
        return;
    for (const struct wait_site *site = list->sites.items; site < vector_end(&list->sites); site++) {
        /* A wait from before the trace that has no stack is in no metric either. */
        if (site->rank != RANK_UNEXPLAINED || site->example.began_before)
            continue;
        longest = longest ? longest : site;
        ns = add_saturating(ns, site->ns);
    }
    if (!longest || !is_worth_showing(ns, length_ns))
        return;
    say_duration(writer, ns);
    say(writer, " in waits without a stack, such as ");
    say_duration(writer, span_ns(writer->times, &longest->example));
    say(writer, " of ");
    say_thread(writer, longest->example.thread, NO_ID);
    say(writer, longest->example.is_unfinished ? " to the end of the trace; see `jitstack threads`"
                                               : "; see `jitstack threads`");
    end_sentence(writer, "Other:    ");
}

static void write_waits(struct state_writer *writer, struct wait_choice choice)
{
    const struct thread_times *times = writer->times;
    struct state_sums sums = sum_up_states(times);
    uint64_t length_ns = ns_between(writer, sums.first_time, sums.last_time);
    if (times->source == STATES_FROM_WAIT_EVENTS)
        length_ns = ns_between(writer, writer->span.from, writer->span.until);
    struct wait_site_list list = {0};
    writer->sentence.failed |=
        !wait_sites_rank(&list, times, times->groups.all.items, times->groups.all.count, choice);
    write_deadlocks(writer);
    size_t start = writer->out->size;
    write_leading_waits(writer, &list, length_ns);
    bool shows_ready = is_worth_showing(sums.ready_ns, length_ns);
    bool shows_paused = percent(sums.paused_ns, length_ns) >= PERCENT_WORTH_ADVICE;
    if (writer->out->size == start &&
        (shows_ready || shows_paused || sums.idle_ns > 0 || list.sites.count > 0))
        buffer_text(writer->out, "\n");
    if (shows_ready && !choice.takes) {
        say_duration(writer, sums.ready_ns);
        say(writer, " waiting for a processor, most of all ");
        say_thread(writer, sums.most_ready, NO_ID);
        if (sums.recording_ready_ns > sums.ready_ns / 1000) { /* or `--metric ready` shows another sum */
            say(writer, "; plus ");
            say_duration(writer, sums.recording_ready_ns);
            say(writer, " of recording threads");
        }
        end_sentence(writer, "Ready:    ");
    }
    if (shows_paused && !choice.takes) {
        say_duration(writer, sums.paused_ns);
        say(writer, times->has_state[STATE_READY]
                        ? " amid work: for the GC, the sampler or very short waits"
                        : " amid work: for a processor, the GC, the sampler or very short waits");
        end_sentence(writer, "Paused:   ");
    }
    write_unexplained_waits(writer, &list, length_ns);
    if (sums.idle_ns > 0 && !choice.takes) {
        say_duration(writer, sums.idle_ns);
        buffer_format(&writer->sentence, " in %s thread%s, waiting for work", grouped(sums.idle_threads).text,
                      plural(sums.idle_threads));
        if (sums.unseen_idle_ns > 0) {
            say(writer, "; the metrics leave out the ");
            say_duration(writer, sums.unseen_idle_ns);
            say(writer, " of those that never woke");
        }
        end_sentence(writer, "Idle:     ");
    }
    vector_free(&list.sites);
}

static void begin_runtime_line(struct state_writer *writer, const struct runtime_summary *runtime)
{
    if (!writer->names_processes)
        return;
    say_process(writer, runtime->process);
    say(writer, ": ");
}

static void write_collections(struct state_writer *writer, const struct runtime_summary *runtime)
{
    const struct process *process = timeline_process(writer->stacks->timeline, runtime->process);
    uint64_t length_ns =
        ns_between(writer, max_i64(writer->span.from, max_i64(process->start_time, process->recorded.from)),
                   min_i64(writer->span.until, process_end_time(process)));
    begin_runtime_line(writer, runtime);
    buffer_format(&writer->sentence, "%s collection%s", grouped(runtime->gc_count).text,
                  plural(runtime->gc_count));
    if (runtime->gcs_by_generation[2] > 0)
        buffer_format(&writer->sentence, " (%s of generation 2)",
                      grouped(runtime->gcs_by_generation[2]).text);
    if (runtime->pause_count > 0) {
        say(writer, " paused it for ");
        say_duration(writer, runtime->pause_ns);
        buffer_format(&writer->sentence, ", %.1f%% of the time; the longest pause was ",
                      percent(runtime->pause_ns, length_ns));
        say_duration(writer, runtime->longest_pauses[0].ns);
    }
    if (percent(runtime->pause_ns, length_ns) >= PERCENT_WORTH_ADVICE)
        say(writer, writer->overview->has_allocations
                        ? ". `--metric allocations` shows what allocates"
                        : ". `collect --profile gc-verbose` shows what allocates");
    end_sentence(writer, "GC:       ");
}

/* Of the CPU time of a process, the share whose leaf the JIT has not optimized. */
static double percent_unoptimized(const struct state_writer *writer, uint32_t process)
{
    const struct profile *profile = writer->profile;
    uint64_t all = 0;
    uint64_t unoptimized = 0;
    for (const struct profile_row *row = profile->rows.items; row < vector_end(&profile->rows); row++) {
        if (writer->stacks->threads.items[row->thread].process != process)
            continue;
        enum tier tier = row->node == ROOT_NODE ? TIER_UNKNOWN : node_frame(writer->stacks, row->node)->tier;
        all += row->weight;
        unoptimized +=
            tier == TIER_UNOPTIMIZED || tier == TIER_0 || tier == TIER_0_INSTRUMENTED ? row->weight : 0;
    }
    return percent(unoptimized, all);
}

static void write_compilations(struct state_writer *writer, const struct runtime_summary *runtime)
{
    /* Time that is charged to the program's own frames was mostly spent in other code. */
    double unoptimized =
        writer->profile->is_only_user_code ? 0 : percent_unoptimized(writer, runtime->process);
    if (runtime->jit_methods == 0 && unoptimized < LEAST_PERCENT)
        return;
    begin_runtime_line(writer, runtime);
    if (runtime->jit_methods > 0)
        buffer_format(&writer->sentence, "%s method%s compiled", grouped(runtime->jit_methods).text,
                      plural(runtime->jit_methods));
    if (runtime->jit_methods > 0 && runtime->has_jit_time) {
        say(writer, " in ");
        say_duration(writer, runtime->jit_ns);
    }
    if (unoptimized >= LEAST_PERCENT)
        buffer_format(&writer->sentence, "%s%.1f%% of the CPU time is in unoptimized code (--by-version)",
                      runtime->jit_methods > 0 ? "; " : "", unoptimized);
    end_sentence(writer, "JIT:      ");
}

static void write_starvation(struct state_writer *writer, const struct runtime_summary *runtime)
{
    uint64_t count = runtime->starvation_adjustments + runtime->blocking_adjustments;
    begin_runtime_line(writer, runtime);
    buffer_format(
        &writer->sentence,
        "thread-pool starvation: it changed its size %s time%s, up to %" PRIu32 " workers, because %s",
        grouped(count).text, plural(count), runtime->most_workers,
        runtime->blocking_adjustments > runtime->starvation_adjustments ? "workers block on tasks"
                                                                        : "queued work was not being taken");
    end_sentence(writer, "Pool:     ");
}

static void write_last_exception(struct state_writer *writer, const struct runtime_summary *runtime)
{
    const struct thrown_exception *last = &runtime->last_exception;
    const char *message = intern_string(&writer->stacks->texts, last->message);
    begin_runtime_line(writer, runtime);
    buffer_format(&writer->sentence, "%s exception%s; %sat %.3f s, ", grouped(runtime->exception_count).text,
                  plural(runtime->exception_count), runtime->exception_count > 1 ? "the last " : "",
                  seconds_at(writer, last->time));
    say_trace_text(writer, last->type == NO_ID ? "of an unknown type"
                                               : intern_string(&writer->stacks->texts, last->type));
    say_place(writer, last->node);
    say(writer, *message ? ": " : "");
    say_trace_text(writer, message);
    end_sentence(writer, "Thrown:   ");
}

static void write_runtime(struct state_writer *writer, const struct runtime_summary *runtime)
{
    const struct process *process = timeline_process(writer->stacks->timeline, runtime->process);
    if (runtime->gc_count > 0)
        write_collections(writer, runtime);
    /* The pool makes up for a few blocked workers at once. Beyond those, work waits for each new one. */
    if (runtime->starvation_adjustments > 0 ||
        (runtime->blocking_adjustments > 0 &&
         runtime->most_workers > 2 * (uint64_t)writer->overview->processor_count))
        write_starvation(writer, runtime);
    write_compilations(writer, runtime);
    if (runtime->exception_count > 0)
        write_last_exception(writer, runtime);
    /* The verdict has the ending that a recorder noted. */
    if (process->ending == RUN_ENDING_UNKNOWN && process->has_exit_code &&
        span_contains(writer->span, process->exit_time)) {
        say_process(writer, runtime->process);
        buffer_format(&writer->sentence, " exited at %.3f s with status ",
                      seconds_at(writer, process->exit_time));
        say_exit_code(writer, process->exit_code);
        end_sentence(writer, "Ended:    ");
    }
}

static uint64_t cost_of(const struct runtime_summary *runtime)
{
    return add_saturating(runtime->pause_ns, runtime->jit_ns) / 2 + runtime->exception_count +
           runtime->gc_count;
}

/* A machine can have many, so only those whose runtime took the most time. */
static void write_runtimes(struct state_writer *writer)
{
    const struct runtime_summary *runtimes = writer->profile->runtimes.items;
    size_t count = writer->profile->runtimes.count;
    size_t shown[MOST_RUNTIMES];
    for (size_t rank = 0; rank < min_u64(count, MOST_RUNTIMES); rank++) {
        shown[rank] = SIZE_MAX;
        for (size_t i = 0; i < count; i++) {
            bool is_shown = false;
            for (size_t earlier = 0; earlier < rank; earlier++)
                is_shown |= shown[earlier] == i;
            if (!is_shown &&
                (shown[rank] == SIZE_MAX || cost_of(&runtimes[i]) > cost_of(&runtimes[shown[rank]])))
                shown[rank] = i;
        }
        write_runtime(writer, &runtimes[shown[rank]]);
    }
}

bool write_findings(struct buffer *out, struct subject subject, const struct findings_options *options)
{
    struct state_writer writer = state_writer_for(out, subject, options->style);
    writer.citations = options->citations;
    if (options->names_callers)
        write_callers(&writer);
    write_leading_awaits(&writer);
    write_pending_awaits(&writer, MOST_WAITS);
    size_t start = out->size;
    write_waits(&writer, options->waits);
    struct buffer runtimes = {0};
    writer.out = &runtimes;
    write_runtimes(&writer);
    writer.out = out;
    buffer_text(out, out->size == start && runtimes.size > 0 ? "\n" : "");
    buffer_append(out, runtimes.data, runtimes.size);
    out->failed |= runtimes.failed;
    buffer_deinit(&runtimes);
    write_shutdown_summary(&writer, options->processes);
    return state_writer_finish(&writer);
}
