/* Nanoseconds in which a thread was running (`cpu`), ready, blocked, or any of the three (`wall`). The leaf
 * of a wait says what it was for. */
#include "base/escape.h"
#include "evidence/trimmed_range.h"
#include "metrics/metric.h"
#include "metrics/samples.h"
#include "metrics/state_tracker.h"
#include "model/state_slices.h"
#include "model/thread_times.h"

enum {
    LEAST_UNMEASURED_PERCENT = 2 /* that is mentioned */
};

struct thread_time {
    struct state_tracker tracker;
    bool counts[STATE_COUNT];
    struct stack_roles own_roles;
    struct intern label_keys;
    VECTOR(uint32_t) labels; /* a frame for each key */
    struct buffer text;
};

/* Whether the user's filter takes the thread. The tracker's takes all if whom they waited for is of interest.
 */
static bool is_selected(struct metric_run *run, uint32_t thread, bool *is_taken)
{
    struct thread_times *times = run->profile->times;
    const struct stack_table *stacks = run->profile->stacks;
    while (times && times->threads.count <= thread) {
        const struct stack_thread *next = &stacks->threads.items[times->threads.count];
        const struct process *process = timeline_process(stacks->timeline, next->process);
        bool takes_next = row_maker_takes(run->rows, process->pid, next->tid, process->owns_pid.from);
        if (!vector_push(&times->threads, (struct thread_totals){.is_selected = takes_next}))
            return false;
    }
    *is_taken = !times || times->threads.items[thread].is_selected;
    return true;
}

static void write_label(struct buffer *out, const struct stack_table *stacks, const struct state_span *span,
                        const char *waking_process)
{
    if (span->state == STATE_READY) {
        buffer_text(out, READY_LABEL);
        return;
    }
    buffer_format(out, BLOCKED_LABEL_START "%s", wait_reason_text(span->reason));
    if (span->file != NO_ID)
        buffer_format(out, ", %s", intern_string(&stacks->texts, span->file));
    if (waking_process)
        buffer_format(out, ", woken by %s", waking_process);
    buffer_text(out, "]");
}

#define LEFT_OUT_PROCESS (NO_ID - 1)

static bool takes_thread(struct metric_run *run, uint32_t id)
{
    const struct stack_table *stacks = run->profile->stacks;
    struct stack_thread thread = stacks->threads.items[id];
    const struct process *process = timeline_process(stacks->timeline, thread.process);
    return row_maker_takes(run->rows, process->pid, thread.tid, process->owns_pid.from);
}

/* NO_ID unless another process ended the wait. An export must not name one that the filter leaves out. */
static uint32_t waking_process_of(struct metric_run *run, const struct state_span *span)
{
    const struct stack_table *stacks = run->profile->stacks;
    if (span->waker == NO_ID || span->reason == WAIT_FOR_WORK)
        return NO_ID;
    struct stack_thread waker = stacks->threads.items[span->waker];
    const struct process *process = timeline_process(stacks->timeline, waker.process);
    if (waker.process == stacks->threads.items[span->thread].process || process->name == NO_ID)
        return NO_ID;
    return takes_thread(run, span->waker) ? waker.process : LEFT_OUT_PROCESS;
}

static uint32_t label_of(struct metric_run *run, const struct state_span *span)
{
    struct thread_time *state = run->state;
    struct stack_table *stacks = run->profile->stacks;
    uint32_t waking = waking_process_of(run, span);
    uint32_t key[] = {span->state, span->reason, span->file, waking};
    uint32_t id = intern_add(&state->label_keys, key, sizeof key);
    if (id != state->labels.count)
        return id == NO_ID ? NO_ID : state->labels.items[id];
    state->text.size = 0;
    write_label(&state->text, stacks, span,
                waking == NO_ID ? NULL
                : waking == LEFT_OUT_PROCESS
                    ? "another process"
                    : timeline_string(stacks->timeline, timeline_process(stacks->timeline, waking)->name));
    uint32_t frame = state->text.failed ? NO_ID : stack_table_label(stacks, buffer_bytes(&state->text));
    return vector_push(&state->labels, frame) ? frame : NO_ID;
}

static bool add_blocked_time_of_route(struct metric_run *run, const struct state_span *span)
{
    struct request_table *requests = run->profile->requests;
    uint64_t ns = clock_nanoseconds(&run->evidence->recording->clock, span->end - span->start);
    return !requests || !requests->has_blocked_time ||
           request_table_add_cost(requests, (struct route_cost){span->route, span->node, 0, ns});
}

static bool add_span(void *context, const struct state_span *span)
{
    struct metric_run *run = context;
    const struct thread_time *state = run->state;
    struct profile *profile = run->profile;
    bool is_of_request = request_table_takes(profile->requests, span->route);
    bool is_taken;
    if (!is_selected(run, span->thread, &is_taken) ||
        (profile->times && !thread_times_add_span(profile->times, span, is_of_request)))
        return false;
    is_taken &= is_of_request;
    if (is_taken && span->state == STATE_BLOCKED && span->route != NO_ROUTE &&
        !add_blocked_time_of_route(run, span))
        return false;
    if (is_taken && span->is_estimated && state->counts[span->state])
        profile->estimated_ns += clock_nanoseconds(&run->evidence->recording->clock, span->end - span->start);
    /* A machine has thousands of threads that never run. Without a stack, they would only dilute the rest. */
    if (!is_taken || (span->state != STATE_RUNNING &&
                      (is_before_first_switch(span, state->tracker.source) || is_never_seen(span))))
        return true;
    if (profile->slices &&
        !state_slices_add(profile->slices, span, span->waker != NO_ID && takes_thread(run, span->waker)))
        return false;
    if (span->state == STATE_RUNNING || !state->counts[span->state])
        return true;
    struct profile_row row = {span->thread,
                              span->node,
                              span->shape,
                              span->route,
                              1,
                              clock_nanoseconds(&run->evidence->recording->clock, span->end - span->start)};
    uint32_t label = label_of(run, span);
    profile->unfinished_waits += span->is_unfinished && span->state == STATE_BLOCKED;
    return label != NO_ID && stack_tree_descend(&profile->stacks->tree, &row.node, label) &&
           profile_add(profile, row, span->start);
}

static bool add_work(void *context, struct work_sample work)
{
    struct metric_run *run = context;
    const struct thread_time *state = run->state;
    struct profile *profile = run->profile;
    bool is_taken;
    return is_selected(run, work.row.thread, &is_taken) &&
           (!profile->times || is_from_thread_samples(profile->times->source) ||
            thread_history_add_work(&profile->times->history, work)) &&
           (!is_taken || !state->counts[STATE_RUNNING] || profile_add(profile, work.row, work.time));
}

static bool begin_times(struct profile *profile, const struct evidence *evidence)
{
    struct thread_times *times = profile->times = allocate_zeroed(1, sizeof *times);
    if (!times)
        return false;
    times->ns_per_tick = 1e9 / (double)evidence->recording->clock.frequency;
    times->instant = profile->instant;
    times->source = state_source_of(evidence);
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        times->has_state[state] = trace_has_state(evidence, state);
    return true;
}

static bool start(struct metric_run *run, struct stack_consumer *consumer, struct error *error)
{
    struct thread_time *state = run->state;
    struct profile *profile = run->profile;
    static const struct metric *const by_state[STATE_COUNT] = {&cpu_metric, &ready_metric, &blocked_metric};
    for (int i = 0; i < STATE_COUNT; i++)
        state->counts[i] = profile->metric == &by_state[i]->info ||
                           (profile->metric == &wall_metric.info && wall_metric.is_in(run->evidence));
    if (profile->follows_threads && !begin_times(profile, run->evidence))
        return false;
    struct stack_roles *roles = profile->times ? &profile->times->roles : &state->own_roles;
    struct filter filter =
        profile->times ? (struct filter){.span = run->rows->filter->span} : *run->rows->filter;
    filter.span = profile->span = span_intersection(filter.span, trimmed_range_of(run->evidence));
    if (!stack_roles_init(roles, profile->stacks, error) ||
        !state_tracker_init(&state->tracker, run->rows->source, profile->stacks, roles, filter,
                            (struct state_sink){add_span, add_work, run}))
        return false;
    state->tracker.stream.rows.joiner = run->rows->joiner;
    state->tracker.stream.rows.router = run->rows->router;
    if (profile->requests)
        profile->requests->has_blocked_time =
            profile->metric != &blocked_metric.info && trace_has_state(run->evidence, STATE_BLOCKED);
    *consumer = state_tracker_consumer(&state->tracker);
    return true;
}

static void deinit(void *self)
{
    struct thread_time *state = self;
    state_tracker_deinit(&state->tracker);
    stack_roles_deinit(&state->own_roles);
    intern_deinit(&state->label_keys);
    vector_free(&state->labels);
    buffer_deinit(&state->text);
}

static bool has_running(const struct evidence *evidence)
{
    return trace_has_state(evidence, STATE_RUNNING);
}

static bool has_ready(const struct evidence *evidence)
{
    return trace_has_state(evidence, STATE_READY);
}

static bool has_blocked(const struct evidence *evidence)
{
    return trace_has_state(evidence, STATE_BLOCKED);
}

static bool has_whole_lives(const struct evidence *evidence)
{
    return state_source_of(evidence) != STATES_FROM_WAIT_EVENTS;
}

static void describe_clocks(struct buffer *out, const struct profile *profile,
                            const struct overview *overview)
{
    double unmeasured = 100 * (double)profile->estimated_ns / (double)max_u64(profile->weight, 1);
    buffer_text(out, ", measured for each thread");
    if (unmeasured >= LEAST_UNMEASURED_PERCENT)
        buffer_format(out, " but for %.0f%%", unmeasured);
    buffer_text(out, "; its spread over stacks is estimated, at safepoints");
    if (!overview->has_ready_time && profile->metric != &cpu_metric.info)
        buffer_text(out, "; waiting for a processor counts as blocked");
}

static void describe(struct buffer *out, const struct profile *profile, const struct overview *overview)
{
    const struct metric_info *metric = profile->metric;
    bool is_cpu = metric == &cpu_metric.info;
    const char *kind = is_cpu                           ? "CPU time"
                       : metric == &ready_metric.info   ? "time waited for a processor"
                       : metric == &blocked_metric.info ? "blocked time"
                                                        : "wall time of all threads";
    if (profile->weight == 0 && !overview_has_metric(overview, metric)) {
        buffer_format(out, "no %s, since the trace does not record it", kind);
        return;
    }
    buffer_text(out, kind);
    if (overview->states == STATES_FROM_SWITCHES) {
        buffer_text(out, ", measured by context switches");
        if (!is_cpu && metric != &wall_metric.info && !overview->has_ready_events)
            buffer_text(out, "; without ready events, blocked time lasts until the thread runs");
    } else if (overview->states == STATES_FROM_THREAD_CLOCKS) {
        describe_clocks(out, profile, overview);
    } else if (overview->states == STATES_FROM_THREAD_SAMPLES) {
        buffer_text(out, ", estimated from stacks; this sampler sees threads only at safepoints");
    } else if (is_cpu) {
        buffer_format(out, ", in %s sample%s of running threads%s", grouped(profile->count).text,
                      plural(profile->count), sparse_samples_note(overview));
    } else if (overview->states == STATES_FROM_SWITCH_INS) {
        buffer_text(out,
                    ", from context switches; only waits that ended, with their time to get a processor");
    } else {
        buffer_text(out, ", in the waits that the runtime reports, and no others");
    }
    if (profile->unfinished_waits > 0)
        buffer_format(out, "; %s wait%s to the end", grouped(profile->unfinished_waits).text,
                      profile->unfinished_waits == 1 ? " lasts" : "s last");
}

#define THREAD_TIME_METRIC(its_name, its_pprof_type, its_absence, its_test) \
    { \
        .info = {.name = (its_name), \
                 .unit = UNIT_NANOSECONDS, \
                 .absence = (its_absence), \
                 .pprof_count = "samples", \
                 .pprof_type = (its_pprof_type), \
                 .is_of_thread_states = true, \
                 .describe = describe}, \
        .is_in = (its_test), .start = start, .state_size = sizeof(struct thread_time), .deinit = deinit, \
    }

const struct metric cpu_metric =
    THREAD_TIME_METRIC("cpu", "cpu", "the trace has neither samples nor context switches", has_running);
const struct metric ready_metric = THREAD_TIME_METRIC(
    "ready", "ready",
    "the trace has no context switches or ready times (record with `jitstack wpr-profile`, or with "
    "`jitstack collect` on Linux)",
    has_ready);
const struct metric blocked_metric =
    THREAD_TIME_METRIC("blocked", "delay",
                       "the trace has no context switches, thread samples or wait events (record with "
                       "`jitstack wpr-profile` or `jitstack collect`)",
                       has_blocked);
const struct metric wall_metric =
    THREAD_TIME_METRIC("wall", "wall",
                       "the trace has neither context switches nor thread samples (record with `jitstack "
                       "wpr-profile` or `jitstack collect`)",
                       has_whole_lives);
