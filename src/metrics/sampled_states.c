#include "metrics/sampled_states.h"

#include "base/hash.h"

#include <math.h>

enum {
    SAMPLE_IN_MANAGED_CODE = 2,
    FIRST_RUNTIME_WITHOUT_TYPES = 9, /* from it on, nearly every sample is said to be in native code */
    MIN_STANDSTILL_NS = 20000000,
    MAX_JITTER_NS = 1000000,  /* between the end of a sample and its thread's next one */
    MAX_DELAY_NS = 100000000, /* likewise, if the sampler was preempted amid a round */
};

/* A timed sample's note has the lock's owner in its upper half, and these in its lower. */
enum {
    NOTE_RUNNING = 0,
    NOTE_BLOCKED = 1,
    NOTE_IN_LOCK = 2,
    NOTE_NATIVE = 3, /* blocked if it stands still */
    NOTE_KIND = 3,
    NOTE_MOVED = 4, /* since the thread's last sample */
};

/* A thread's latest samples that are alike. */
struct sampled_thread {
    struct profile_row row; /* its count is 0 before the first */
    uint64_t note;
    int64_t start;
    int64_t end;
    uint64_t last_round;
    uint64_t last_place;  /* of the latest sample, which can be in a round that has not ended */
    uint64_t last_serial; /* of that sample's stack */
    bool began_before;
};

void sampled_states_deinit(struct sampled_states *states)
{
    sampler_rounds_deinit(&states->rounds);
    clocked_states_deinit(&states->clocked);
    vector_free(&states->threads);
    vector_free(&states->rounds_by_process);
}

static uint32_t process_of(const struct sampled_states *states, uint32_t thread)
{
    bool has_one_sampler = states->stream->evidence->recording->files.count == 1;
    return has_one_sampler ? 0 : states->stream->rows.stacks->threads.items[thread].process;
}

static uint64_t *round_count_of(const struct sampled_states *states, uint32_t thread)
{
    return &states->rounds_by_process.items[process_of(states, thread)];
}

static bool end_run(struct sampled_states *states, struct sampled_thread *run, bool is_unfinished)
{
    struct state_stream *stream = states->stream;
    unsigned kind = run->note & NOTE_KIND;
    /* While the sampler or the GC stops the threads, even a free lock is entered the slow way. */
    if (kind == NOTE_BLOCKED && run->row.count < 2 &&
        stack_role_of(stream->roles, run->row.node).is_leaf_slow_lock)
        kind = NOTE_RUNNING;
    bool is_running = kind == NOTE_RUNNING ||
                      (kind == NOTE_NATIVE && (run->row.count < 2 || run->row.weight < MIN_STANDSTILL_NS));
    struct state_span span =
        state_span_of(run->row.thread, is_running ? STATE_RUNNING : STATE_BLOCKED, run->start, run->end);
    span.node = run->row.node;
    span.route = run->row.route;
    span.shape = (uint8_t)run->row.shape;
    span.is_unfinished = is_unfinished;
    span.began_before = run->began_before;
    if (!is_running) {
        span.reason = kind == NOTE_IN_LOCK  ? WAIT_LOCK
                      : kind == NOTE_NATIVE ? WAIT_IN_NATIVE_CODE
                                            : WAIT_UNKNOWN;
        span.waker = (uint32_t)(run->note >> 32);
        span.waker_holds_lock = span.waker != NO_ID;
    }
    if (states->clocked.stream) {
        enum stack_kind stack = kind == NOTE_RUNNING  ? STACK_WORKS
                                : kind == NOTE_NATIVE ? STACK_MAY_WAIT
                                                      : STACK_WAITS;
        return clocked_states_add(&states->clocked, &(struct sample_run){span, run->row.count, stack});
    }
    struct work_sample work = {run->row, max_i64(run->start, stream->span.from)};
    work.row.weight = is_running ? state_stream_measure(stream, run->start, run->end) : 0;
    return state_stream_add_span(stream, span) &&
           (work.row.weight == 0 || stream->sink.add_work(stream->sink.context, work));
}

static bool add_round(void *context, const struct timed_sample *samples, size_t count)
{
    struct sampled_states *states = context;
    if (count == 0)
        return true;
    double ticks_per_ns = (double)states->stream->clock->frequency / 1e9;
    int64_t length =
        ticks_from_file((uint64_t)fmin((double)samples->row.weight * ticks_per_ns + 0.5, 0x1p61));
    int64_t jitter = (int64_t)(MAX_JITTER_NS * ticks_per_ns);
    int64_t delay = clock_tick_count(states->stream->clock, MAX_DELAY_NS);
    uint64_t round_count = ++*round_count_of(states, samples->row.thread);
    for (const struct timed_sample *sample = samples; sample < samples + count; sample++) {
        struct sampled_thread *run = &states->threads.items[sample->row.thread];
        /* A gap would cut one long wait into many. With the clocks, it would also get time without a stack.
         */
        bool bridges = run->last_round + 1 == round_count;
        bool follows = run->row.count > 0 && sample->time >= run->start &&
                       sample->time - run->end <= (bridges ? delay : jitter);
        bool is_alike = follows && run->row.node == sample->row.node && run->row.shape == sample->row.shape &&
                        run->row.route == sample->row.route && run->note == sample->note;
        run->last_round = round_count;
        if (is_alike) {
            run->row.count += sample->row.count;
            run->row.weight += sample->row.weight;
        } else {
            run->end = follows ? sample->time : run->end;
            if (run->row.count > 0 && !end_run(states, run, false))
                return false;
            run->row = sample->row;
            run->note = sample->note & ~(uint64_t)NOTE_MOVED;
            run->start = sample->time;
            run->began_before = round_count == 1;
        }
        run->end = sample->time + length;
    }
    return true;
}

/* The processes of a tree can run different versions. */
static uint32_t runtime_major_of(const struct evidence *evidence, uint32_t file)
{
    uint32_t own = evidence->recording->files.count > 1 ? evidence->files[file].runtime.major_version : 0;
    return own ? own : evidence->runtime_major;
}

static uint64_t note_on(const struct sampled_states *states, const struct profile_row *row,
                        const struct stacked_event *sample)
{
    struct stack_role role = stack_role_of(states->stream->roles, row->node);
    const struct state_span *wait = runtime_wait_of(states->waits, row->thread);
    uint32_t runtime = runtime_major_of(states->stream->evidence, sample->file);
    const uint64_t no_owner = (uint64_t)NO_ID << 32;
    /* A session's first round can say that of every thread. Clocks will tell if one spins in its wait. */
    bool doubts_type =
        role.is_leaf_blocking && (*round_count_of(states, row->thread) == 0 || states->clocked.stream);
    if (sample->sample_type == SAMPLE_IN_MANAGED_CODE && !doubts_type)
        return no_owner | NOTE_RUNNING;
    /* The stack must agree, since the wait's stop may have been lost. */
    if (wait && (role.is_leaf_blocking || wait->node == row->node))
        return (uint64_t)wait->waker << 32 | (wait->reason == WAIT_LOCK ? NOTE_IN_LOCK : NOTE_BLOCKED);
    if (role.is_leaf_blocking)
        return no_owner | NOTE_BLOCKED;
    bool is_in_native_code = role.is_leaf_native || (runtime > 0 && runtime < FIRST_RUNTIME_WITHOUT_TYPES);
    return no_owner | (is_in_native_code && !role.keeps_busy ? NOTE_NATIVE : NOTE_RUNNING);
}

bool sampled_states_take(struct sampled_states *states, const struct stacked_event *sample)
{
    struct timed_sample timed = {.time = sample->time};
    if (!state_stream_resolve(states->stream, sample, &timed.row))
        return false;
    while (states->threads.count <= timed.row.thread)
        if (!vector_push(&states->threads, (struct sampled_thread){0}))
            return false;
    while (states->rounds_by_process.count <= process_of(states, timed.row.thread))
        if (!vector_push(&states->rounds_by_process, 0))
            return false;
    timed.row.count *= 1U + sample->repeats;
    if (timed.row.count > 0)
        timed.note = note_on(states, &timed.row, sample);
    struct sampled_thread *thread = &states->threads.items[timed.row.thread];
    if ((timed.note & NOTE_KIND) == NOTE_NATIVE &&
        (!sample->stack.serial || sample->stack.serial != thread->last_serial)) {
        /* Frames without names all look alike, so addresses tell whether the thread stands still. */
        struct bytes addresses = raw_stack_bytes(&sample->stack);
        uint64_t place = XXH3_64bits(addresses.data, addresses.size);
        timed.note |= place == thread->last_place ? 0 : NOTE_MOVED;
        thread->last_place = place;
        thread->last_serial = sample->stack.serial;
    }
    return sampler_rounds_add(&states->rounds, states->stream->rows.source, sample->file, timed,
                              (struct round_receiver){add_round, states});
}

bool sampled_states_finish(struct sampled_states *states)
{
    bool ok = sampler_rounds_finish(&states->rounds, (struct round_receiver){add_round, states});
    /* The recording can end in the middle of a round. */
    for (struct sampled_thread *run = states->threads.items; ok && run < vector_end(&states->threads); run++)
        ok = run->row.count == 0 ||
             end_run(states, run, run->last_round + 1 >= *round_count_of(states, run->row.thread));
    return ok && (!states->clocked.stream || clocked_states_finish(&states->clocked));
}
