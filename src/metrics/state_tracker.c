#include "metrics/state_tracker.h"

#include "decode/clr_activity.h"
#include "decode/clr_costs.h"
#include "decode/wait_events.h"

static bool has_runtime_waits(const struct evidence *evidence)
{
    return evidence_has_runtime_event(evidence, CLR_CONTENTION_START) ||
           evidence_has_runtime_event(evidence, CLR_HANDLE_WAIT_START);
}

enum state_source state_source_of(const struct evidence *evidence)
{
    if (evidence->has_switches || evidence->has_linux_switches)
        return STATES_FROM_SWITCHES;
    if (evidence->has_universal_switches)
        return STATES_FROM_SWITCH_INS;
    if (evidence->thread_samples == 0 || evidence->cpu_samples > 0)
        return STATES_FROM_WAIT_EVENTS;
    return evidence->clocks.intervals.count > 0 ? STATES_FROM_THREAD_CLOCKS : STATES_FROM_THREAD_SAMPLES;
}

bool trace_has_state(const struct evidence *evidence, enum thread_state state)
{
    enum state_source source = state_source_of(evidence);
    if (source == STATES_FROM_THREAD_CLOCKS)
        return state != STATE_READY || !evidence->clocks.lacks_ready;
    if (source == STATES_FROM_SWITCHES || state == STATE_READY)
        return source == STATES_FROM_SWITCHES;
    if (state == STATE_RUNNING)
        return source == STATES_FROM_THREAD_SAMPLES || evidence->cpu_samples > evidence->idle_samples;
    return source != STATES_FROM_WAIT_EVENTS || has_runtime_waits(evidence);
}

bool state_tracker_init(struct state_tracker *tracker, struct stack_source *source,
                        struct stack_table *stacks, struct stack_roles *roles, struct filter filter,
                        struct state_sink sink)
{
    *tracker = (struct state_tracker){
        .source = state_source_of(source->evidence),
        .threads = filter,
        .stream = {.evidence = source->evidence,
                   .clock = &source->recording->clock,
                   .span = filter.span,
                   .roles = roles,
                   .sink = sink},
        .switched = {.stream = &tracker->stream, .runtime_waits = &tracker->runtime_waits},
        .on_linux = {.stream = &tracker->stream, .runtime_waits = &tracker->runtime_waits},
        .sampled = {.stream = &tracker->stream, .waits = &tracker->runtime_waits},
    };
    if (tracker->source == STATES_FROM_THREAD_CLOCKS)
        tracker->sampled.clocked.stream = &tracker->stream;
    tracker->threads.span = ALL_TIME;
    tracker->runtime_waits.are_states = tracker->source == STATES_FROM_WAIT_EVENTS;
    return row_maker_init(&tracker->stream.rows, source, stacks, &tracker->threads);
}

void state_tracker_deinit(struct state_tracker *tracker)
{
    row_maker_deinit(&tracker->stream.rows);
    runtime_waits_deinit(&tracker->runtime_waits);
    switched_states_deinit(&tracker->switched);
    linux_states_deinit(&tracker->on_linux);
    sampled_states_deinit(&tracker->sampled);
}

static bool has_windows_switches(const struct state_tracker *tracker)
{
    return tracker->stream.evidence->has_switches;
}

/* The tag of a Universal switch has the ticks that its thread was off as its amount, and no id. */
static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    struct state_tracker *tracker = self;
    int64_t ticks_off;
    if (event->type->provider == PROVIDER_CLR)
        return runtime_waits_see(&tracker->runtime_waits, &tracker->stream, event, tag);
    if (has_windows_switches(tracker))
        return switched_states_see(&tracker->switched, event, tag);
    if (tracker->source == STATES_FROM_SWITCHES)
        linux_states_see(event, tag);
    else if (decode_universal_switch(event, &ticks_off))
        *tag = (struct event_tag){(uint64_t)ticks_off, NO_ID, true, true};
    return true;
}

static bool take_cpu_sample(struct state_tracker *tracker, const struct stacked_event *sample)
{
    struct state_stream *stream = &tracker->stream;
    struct work_sample work = {.time = sample->time};
    if (!span_contains(stream->span, sample->time))
        return true;
    if (!state_stream_resolve(stream, sample, &work.row))
        return false;
    work.row.weight = sample->weight_ns;
    int64_t end = clock_ticks_at(stream->clock, clock_seconds(stream->clock, sample->time) +
                                                    (double)sample->weight_ns / 1e9);
    return work.row.count == 0 ||
           (stream->sink.add_work(stream->sink.context, work) &&
            state_stream_add_span(stream, state_span_of(work.row.thread, STATE_RUNNING, sample->time, end)));
}

static bool take_switch_in(struct state_tracker *tracker, int64_t ticks_off,
                           const struct stacked_event *event)
{
    struct state_stream *stream = &tracker->stream;
    struct profile_row row;
    if (!state_stream_resolve(stream, event, &row))
        return false;
    struct state_span span = state_span_of(
        row.thread, STATE_BLOCKED, max_i64(event->time - ticks_off, stream->clock->start_ticks), event->time);
    span.node = row.node;
    span.route = row.route;
    const struct state_span *reported = runtime_wait_of(&tracker->runtime_waits, row.thread);
    if (reported) {
        span.reason = reported->reason;
        span.waker = reported->waker;
        span.waker_holds_lock = reported->waker_holds_lock;
    }
    return row.count == 0 || state_stream_add_span(stream, span);
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct state_tracker *tracker = self;
    if (event->sample == THREAD_SAMPLE)
        return !is_from_thread_samples(tracker->source) || sampled_states_take(&tracker->sampled, event);
    if (event->sample == NOT_A_SAMPLE && tag.id != NO_ID && tag.amount == TAG_RUNTIME_WAIT)
        return runtime_waits_take(&tracker->runtime_waits, &tracker->stream, tag, event);
    if (has_windows_switches(tracker))
        return switched_states_take(&tracker->switched, tag, event);
    if (tracker->source == STATES_FROM_SWITCHES)
        return linux_states_take(&tracker->on_linux, tag, event);
    return event->sample == CPU_SAMPLE ? take_cpu_sample(tracker, event)
                                       : take_switch_in(tracker, (int64_t)tag.amount, event);
}

static bool finish(void *self)
{
    struct state_tracker *tracker = self;
    return switched_states_finish(&tracker->switched) && linux_states_finish(&tracker->on_linux) &&
           sampled_states_finish(&tracker->sampled) &&
           runtime_waits_finish(&tracker->runtime_waits, &tracker->stream);
}

struct stack_consumer state_tracker_consumer(struct state_tracker *tracker)
{
    const struct evidence *evidence = tracker->stream.evidence;
    /* Another thread records the samples and switches that a runtime's wait describes. */
    bool needs_order = has_runtime_waits(evidence) && tracker->source != STATES_FROM_WAIT_EVENTS;
    needs_order |= evidence->has_linux_switches && evidence->recording->files.count > 1;
    needs_order |= tracker->source == STATES_FROM_THREAD_CLOCKS && evidence->recording->files.count > 1;
    bool needs_events = tracker->source != STATES_FROM_WAIT_EVENTS || has_runtime_waits(evidence);
    return (struct stack_consumer){.needs = NEEDS_SAMPLES | (needs_events ? NEEDS_ALL_EVENTS : 0U) |
                                            (needs_order ? NEEDS_TIME_ORDER : 0U),
                                   .see = see,
                                   .take = take,
                                   .finish = finish,
                                   .self = tracker,
                                   .ignores_thread_samples = true};
}
