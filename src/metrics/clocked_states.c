#include "metrics/clocked_states.h"

#include <math.h>

enum {
    /* A thread that works a little now and then is seldom caught at it. Its intervals are gathered until they
     * have this much active time, or that length, so that its time is not all put down to its waits. */
    ENOUGH_ACTIVE_NS = 20000000,
    LONGEST_GATHERING_NS = 2000000000,
    MOST_ACTIVE_NS_IN_WAIT = 2000000, /* with more, it counts as several waits */
    DOUBTFUL_SAMPLES = 2,             /* either end of a run can stand for time that was spent elsewhere */
    MOST_SLOWDOWN = 10,               /* by ready time, where that is unknown */
};

struct clocked_thread {
    size_t next_reading;
    size_t readings_end;
    int64_t done_until;
    bool is_known; /* the members above are set */
    bool has_begun;
    bool is_seen_at_end;
    uint32_t stackless_node;
    VECTOR(struct time_piece) pieces;
    size_t closed_count;     /* of the pieces; the others are in an interval that has not ended */
    struct active_time time; /* of the closed ones */
    struct time_piece wait;  /* that the next piece may prolong; empty if there is none */
    int64_t active_in_wait;  /* since its first piece */
};

/* A leaf waits if most of a thread's time there is more than the thread was active at all. */
struct leaf_record {
    double ticks;
    double blocked_ticks;
    double open_ticks; /* in the interval that is being closed, like the next */
    double open_samples;
};

void clocked_states_deinit(struct clocked_states *states)
{
    for (size_t i = 0; i < states->threads.count; i++)
        vector_free(&states->threads.items[i].pieces);
    vector_free(&states->threads);
    id_map_deinit(&states->leaf_indexes);
    vector_free(&states->leaves);
    buffer_deinit(&states->label);
}

static const struct thread_clocks *clocks_of(const struct clocked_states *states)
{
    return &states->stream->evidence->clocks;
}

static const struct stack_thread *identity_of(const struct clocked_states *states, uint32_t thread)
{
    return &states->stream->rows.stacks->threads.items[thread];
}

static const char *name_of(const struct clocked_states *states, uint32_t thread)
{
    const struct stack_thread *identity = identity_of(states, thread);
    return timeline_thread_name(states->stream->evidence->timeline, identity->process, identity->tid);
}

/* NULL when out of memory. */
static struct clocked_thread *thread_at(struct clocked_states *states, uint32_t id)
{
    while (states->threads.count <= id)
        if (!vector_push(&states->threads, (struct clocked_thread){.stackless_node = ROOT_NODE}))
            return NULL;
    struct clocked_thread *thread = &states->threads.items[id];
    if (!thread->is_known)
        thread->next_reading = thread_clocks_find(clocks_of(states), identity_of(states, id)->process,
                                                  identity_of(states, id)->tid, &thread->readings_end);
    thread->is_known = true;
    return thread;
}

static const struct clock_reading *next_reading(const struct clocked_states *states,
                                                const struct clocked_thread *thread)
{
    return thread->next_reading < thread->readings_end
               ? &clocks_of(states)->readings.items[thread->next_reading]
               : NULL;
}

/* The one frame of time that the sampler did not see. */
static bool find_stackless_node(struct clocked_states *states, uint32_t id, uint32_t *node)
{
    struct clocked_thread *thread = &states->threads.items[id];
    struct stack_table *stacks = states->stream->rows.stacks;
    if (thread->stackless_node == ROOT_NODE) {
        const char *name = name_of(states, id);
        states->label.size = 0;
        buffer_format(&states->label, "[native code%s%s]", *name ? ": " : "", name);
        uint32_t frame =
            states->label.failed ? NO_ID : stack_table_label(stacks, buffer_bytes(&states->label));
        if (frame == NO_ID || !stack_tree_descend(&stacks->tree, &thread->stackless_node, frame) ||
            !stack_roles_update(states->stream->roles))
            return false;
    }
    *node = thread->stackless_node;
    return true;
}

static bool pass_on_work(struct clocked_states *states, const struct time_piece *piece,
                         const struct state_span *span)
{
    struct state_stream *stream = states->stream;
    uint64_t ns = state_stream_measure(stream, span->start, span->end);
    double samples = piece->samples * (double)piece->running / (double)piece_length(piece);
    struct profile_row row = {
        span->thread, span->node, span->shape, span->route, (uint64_t)fmax(samples + 0.5, 1), ns};
    return ns == 0 ||
           stream->sink.add_work(stream->sink.context,
                                 (struct work_sample){row, max_i64(span->start, stream->span.from)});
}

/* The order within a piece is not known. It ends in the state that its stack suggests. */
static bool pass_on(struct clocked_states *states, const struct time_piece *piece)
{
    const int64_t ticks[STATE_COUNT] = {piece->running, piece->ready,
                                        piece_length(piece) - piece->running - piece->ready};
    bool ends_running = piece->kind == STACK_WORKS || (piece->is_life_unknown && piece->span.began_before);
    int64_t start = piece->span.start;
    for (int i = 0; i < STATE_COUNT; i++) {
        enum thread_state state = (enum thread_state)(ends_running ? STATE_COUNT - 1 - i : i);
        struct state_span span = piece->span;
        if (state != STATE_BLOCKED) {
            span.reason = WAIT_UNKNOWN;
            span.waker = NO_ID;
            span.waker_holds_lock = false;
        }
        span.state = (uint8_t)state;
        span.start = start;
        span.end = start += ticks[state];
        span.is_unfinished &= span.end == piece->span.end;
        if (ticks[state] == 0 || (state == STATE_BLOCKED && piece->is_life_unknown))
            continue;
        if (state != STATE_BLOCKED && span.node == ROOT_NODE &&
            !find_stackless_node(states, span.thread, &span.node))
            return false;
        if (!state_stream_add_span(states->stream, span) ||
            (state == STATE_RUNNING && !pass_on_work(states, piece, &span)))
            return false;
    }
    return true;
}

static bool end_wait(struct clocked_states *states, struct clocked_thread *thread)
{
    struct time_piece wait = thread->wait;
    thread->wait = (struct time_piece){0};
    thread->active_in_wait = 0;
    return piece_length(&wait) == 0 || pass_on(states, &wait);
}

/* Joins again the pieces of a wait, so that it keeps its length. */
static bool add_spread_piece(struct clocked_states *states, struct clocked_thread *thread,
                             const struct time_piece *piece)
{
    struct time_piece *wait = &thread->wait;
    int64_t active = thread->active_in_wait + piece->running + piece->ready;
    bool is_wait = piece->kind != STACK_WORKS && !piece->is_life_unknown;
    if (is_wait && piece_length(wait) > 0 && wait->span.end == piece->span.start &&
        wait->span.node == piece->span.node && wait->span.reason == piece->span.reason &&
        wait->span.waker == piece->span.waker && wait->span.shape == piece->span.shape &&
        wait->span.route == piece->span.route &&
        active <= clock_tick_count(states->stream->clock, MOST_ACTIVE_NS_IN_WAIT)) {
        wait->span.end = piece->span.end;
        wait->span.is_unfinished = piece->span.is_unfinished;
        wait->samples += piece->samples;
        wait->running += piece->running;
        wait->ready += piece->ready;
        thread->active_in_wait = active;
        return true;
    }
    if (!end_wait(states, thread))
        return false;
    if (is_wait)
        *wait = *piece;
    return is_wait || pass_on(states, piece);
}

/* A wait is not cut where the measuring ends, since it most likely goes on. */
static bool add_unmeasured_piece(struct clocked_states *states, struct clocked_thread *thread,
                                 struct time_piece piece)
{
    bool is_running = piece.span.state == STATE_RUNNING;
    piece.kind = is_running ? STACK_WORKS : STACK_WAITS;
    piece.running = is_running ? piece_length(&piece) : 0;
    piece.span.is_estimated = is_running;
    return piece.span.node == ROOT_NODE || add_spread_piece(states, thread, &piece);
}

static uint64_t leaf_key(const struct clocked_states *states, const struct time_piece *piece)
{
    return id_pair(piece->span.thread, states->stream->rows.stacks->tree.nodes.items[piece->span.node].frame);
}

static bool is_in_doubt(const struct time_piece *piece)
{
    return piece->kind != STACK_WAITS && piece->span.node != ROOT_NODE;
}

static struct leaf_record *leaf_of(const struct clocked_states *states, const struct time_piece *piece)
{
    return &states->leaves.items[id_map_get(&states->leaf_indexes, leaf_key(states, piece))];
}

static bool learn_leaves(struct clocked_states *states, const struct clocked_thread *thread, double active)
{
    const struct time_piece *open = thread->pieces.items + thread->closed_count;
    const struct time_piece *end = vector_end(&thread->pieces);
    for (const struct time_piece *piece = open; piece < end; piece++) {
        if (!is_in_doubt(piece))
            continue;
        uint64_t key = leaf_key(states, piece);
        if (id_map_get(&states->leaf_indexes, key) == NO_ID &&
            !(vector_push(&states->leaves, (struct leaf_record){0}) &&
              id_map_put(&states->leaf_indexes, key, (uint32_t)states->leaves.count - 1)))
            return false;
        struct leaf_record *leaf = leaf_of(states, piece);
        leaf->open_ticks += (double)piece_length(piece);
        leaf->open_samples += piece->samples;
    }
    active *= clocks_of(states)->lacks_ready ? MOST_SLOWDOWN : 1;
    for (const struct time_piece *piece = open; piece < end; piece++) {
        if (!is_in_doubt(piece))
            continue;
        struct leaf_record *leaf = leaf_of(states, piece);
        if (leaf->open_samples > DOUBTFUL_SAMPLES)
            leaf->blocked_ticks +=
                fmax(leaf->open_ticks * (1 - DOUBTFUL_SAMPLES / leaf->open_samples) - active, 0);
        leaf->ticks += leaf->open_ticks;
        leaf->open_ticks = leaf->open_samples = 0;
    }
    return true;
}

/* Passes on the closed pieces. */
static bool spread(struct clocked_states *states, struct clocked_thread *thread)
{
    struct time_piece *pieces = thread->pieces.items;
    size_t count = thread->closed_count;
    if (count == 0)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (!is_in_doubt(&pieces[i]))
            continue;
        const struct leaf_record *leaf = leaf_of(states, &pieces[i]);
        pieces[i].kind = leaf->blocked_ticks > leaf->ticks / 2 ? STACK_WAITS : pieces[i].kind;
        pieces[i].span.reason = WAIT_IN_NATIVE_CODE;
    }
    spread_time(pieces, count, &thread->time);
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].kind == STACK_WORKS)
            pieces[i].span.reason = WAIT_PAUSED;
        if (!add_spread_piece(states, thread, &pieces[i]))
            return false;
    }
    memmove(pieces, pieces + count, (thread->pieces.count - count) * sizeof *pieces);
    thread->pieces.count -= count;
    thread->closed_count = 0;
    return true;
}

/* Ends an interval, in which the thread was active for that long. */
static bool close_pieces(struct clocked_states *states, struct clocked_thread *thread,
                         struct active_time time)
{
    const struct trace_clock *clock = states->stream->clock;
    struct time_piece *pieces = thread->pieces.items;
    size_t count = thread->pieces.count;
    if (thread->closed_count == count)
        return true;
    double active = time.running + time.ready;
    double length = (double)(pieces[count - 1].span.end - pieces[thread->closed_count].span.start);
    for (size_t i = thread->closed_count; i < count; i++)
        pieces[i].active_share = fmin(active / length, 1);
    if (!learn_leaves(states, thread, active))
        return false;
    thread->closed_count = count;
    thread->time.running += time.running;
    thread->time.ready += time.ready;
    bool is_enough =
        (count == 1 && pieces->span.node == ROOT_NODE) ||
        thread->time.running + thread->time.ready >= (double)clock_tick_count(clock, ENOUGH_ACTIVE_NS) ||
        pieces[count - 1].span.end - pieces->span.start >= clock_tick_count(clock, LONGEST_GATHERING_NS);
    return !is_enough || spread(states, thread);
}

static struct time_piece piece_of(const struct sample_run *run, int64_t start, int64_t end)
{
    struct time_piece piece = {.span = run->span, .kind = run->kind};
    piece.samples = (double)run->count * (double)(end - start) / (double)(run->span.end - run->span.start);
    piece.span.start = start;
    piece.span.end = end;
    piece.span.is_unfinished &= end == run->span.end;
    return piece;
}

/* Each of the next three takes the run from where the thread is done, as far as it can. */
static bool take_active(struct clocked_states *states, struct clocked_thread *thread,
                        const struct sample_run *run, const struct clock_reading *reading)
{
    struct time_piece piece = piece_of(run, thread->done_until, min_i64(run->span.end, reading->time.until));
    if (run->count == 0 && (!thread->has_begun || (run->span.end == MAX_TICKS &&
                                                   thread->next_reading + 1 == thread->readings_end))) {
        piece.is_life_unknown = true;
        piece.span.began_before = !thread->has_begun;
    }
    thread->done_until = piece.span.end;
    thread->has_begun = true;
    if (!vector_push(&thread->pieces, piece))
        return false;
    if (piece.span.end < reading->time.until)
        return true;
    thread->next_reading++;
    return close_pieces(states, thread,
                        (struct active_time){(double)reading->running, (double)reading->ready});
}

static bool take_idle(struct clocked_states *states, struct clocked_thread *thread,
                      const struct sample_run *run, const struct measured_interval *interval, int64_t end)
{
    end = min_i64(end, interval->measured_until);
    /* Whole intervals are taken at once. */
    if (end > interval->time.until && end < interval->measured_until)
        end = thread_clocks_interval(clocks_of(states), interval->process, end)->time.from;
    struct time_piece piece = piece_of(run, thread->done_until, end);
    thread->done_until = end;
    return vector_push(&thread->pieces, piece) &&
           (end < interval->time.until || close_pieces(states, thread, (struct active_time){0}));
}

static bool take_unmeasured(struct clocked_states *states, struct clocked_thread *thread,
                            const struct sample_run *run, int64_t end)
{
    struct time_piece piece = piece_of(run, thread->done_until, end);
    thread->done_until = end;
    return close_pieces(states, thread, (struct active_time){0}) && spread(states, thread) &&
           add_unmeasured_piece(states, thread, piece);
}

static bool take_run(struct clocked_states *states, struct clocked_thread *thread,
                     const struct sample_run *run)
{
    uint32_t process = identity_of(states, run->span.thread)->process;
    for (bool ok = true; thread->done_until < run->span.end;) {
        const struct clock_reading *reading = next_reading(states, thread);
        int64_t end = reading ? min_i64(run->span.end, reading->time.from) : run->span.end;
        if (reading && reading->time.from <= thread->done_until) {
            ok = take_active(states, thread, run, reading);
        } else if (run->count == 0 && !reading && run->span.end == MAX_TICKS) {
            break;
        } else if (run->count == 0 && !thread->has_begun) {
            thread->done_until = end;
        } else {
            const struct measured_interval *interval =
                thread_clocks_interval(clocks_of(states), process, thread->done_until);
            thread->has_begun = true;
            ok = interval && interval->time.from <= thread->done_until
                     ? take_idle(states, thread, run, interval, end)
                     : take_unmeasured(states, thread, run,
                                       interval ? min_i64(end, interval->time.from) : end);
        }
        if (!ok)
            return false;
    }
    return true;
}

/* Time in which the sampler did not see the thread. Up to MAX_TICKS, it ends with the thread's last reading.
 */
static bool take_gap(struct clocked_states *states, struct clocked_thread *thread, uint32_t id, int64_t end)
{
    static const char RUNTIME_PREFIX[] = ".NET ";
    if (thread->done_until >= end)
        return true;
    struct sample_run gap = {state_span_of(id, STATE_BLOCKED, thread->done_until, end), 0, STACK_MAY_WAIT};
    if (strncmp(name_of(states, id), RUNTIME_PREFIX, strlen(RUNTIME_PREFIX)) == 0)
        gap.span.reason = WAIT_FOR_WORK;
    return take_run(states, thread, &gap);
}

bool clocked_states_add(struct clocked_states *states, const struct sample_run *run)
{
    struct clocked_thread *thread = thread_at(states, run->span.thread);
    if (!thread)
        return false;
    thread->is_seen_at_end = run->span.is_unfinished;
    return take_gap(states, thread, run->span.thread, run->span.start) && take_run(states, thread, run);
}

/* The clocks are read once more after the sampler has stopped. */
static bool close_at_last_sample(struct clocked_states *states, struct clocked_thread *thread)
{
    const struct clock_reading *reading = next_reading(states, thread);
    struct active_time time = {0};
    if (reading && reading->time.from < thread->done_until) {
        double share = (double)(thread->done_until - reading->time.from) /
                       (double)(reading->time.until - reading->time.from);
        time = (struct active_time){share * (double)reading->running, share * (double)reading->ready};
    }
    return close_pieces(states, thread, time);
}

static bool finish_thread(struct clocked_states *states, uint32_t id)
{
    struct clocked_thread *thread = &states->threads.items[id];
    bool ok = (thread->is_seen_at_end ? close_at_last_sample(states, thread)
                                      : take_gap(states, thread, id, MAX_TICKS)) &&
              spread(states, thread);
    /* What is left is of the interval in which the thread ended, and its clocks with it. */
    for (size_t i = 0; ok && i < thread->pieces.count; i++)
        ok = add_unmeasured_piece(states, thread, thread->pieces.items[i]);
    return ok && end_wait(states, thread);
}

bool clocked_states_finish(struct clocked_states *states)
{
    const struct thread_clocks *clocks = clocks_of(states);
    struct row_maker *rows = &states->stream->rows;
    for (size_t i = 0; i < clocks->readings.count;) {
        const struct clock_reading *first = &clocks->readings.items[i];
        thread_clocks_find(clocks, first->process, first->tid, &i);
        uint32_t id = row_maker_thread(rows, first->pid, first->tid, first->time.until - 1);
        if (id == NO_ID ||
            (row_maker_takes(rows, first->pid, first->tid, first->time.until - 1) && !thread_at(states, id)))
            return false;
    }
    for (uint32_t id = 0; id < states->threads.count; id++)
        if (states->threads.items[id].is_known && !finish_thread(states, id))
            return false;
    return true;
}
