#include "collect/clock_watch.h"

#include "collect/run_notes.h"
#include "decode/clock_events.h"
#include "os/now.h"

/* So that a process of thousands of threads costs no more than a hundredth of a processor. */
static const double REST_PER_SECOND_OF_WORK = 100;

void clock_watch_init(struct clock_watch *watch, uint32_t pid, uint32_t own_pid)
{
    *watch = (struct clock_watch){.pid = pid,
                                  .own_pid = own_pid,
                                  .clock_offset = threads_clock_offset(pid),
                                  .made_at = steady_seconds()};
}

void clock_watch_deinit(struct clock_watch *watch)
{
    thread_clock_list_deinit(&watch->clocks);
}

bool clock_watch_start(struct clock_watch *watch)
{
    static const struct thread_clock_list none;
    if (watch->pid != 0 && !threads_read_clocks(watch->pid, watch->own_pid, &none, &watch->clocks))
        return false;
    watch->read_at = watch->clocks.threads.count > 0 ? steady_seconds() : 0;
    return true;
}

/* A runtime's ticks are those of the steady clock. */
static int64_t ticks_at(const struct clock_watch *watch, const struct trace_clock *clock, double seconds)
{
    double ticks = (seconds + watch->clock_offset) * (double)clock->frequency;
    return ticks <= 0 ? 0 : ticks < (double)MAX_TICKS ? (int64_t)ticks : MAX_TICKS;
}

/* The other end of a port can be a router, with the runtime on another machine. */
static bool is_of_target(const struct clock_watch *watch, const struct trace_header *header)
{
    const struct trace_clock *clock = &header->clock;
    return header->pid == watch->own_pid && clock->start_ticks >= ticks_at(watch, clock, watch->made_at) &&
           clock->start_ticks <= ticks_at(watch, clock, steady_seconds());
}

static void encode_changes(const struct thread_clock_list *before, const struct thread_clock_list *now,
                           struct buffer *out)
{
    for (const struct thread_clock *clock = now->threads.items; clock < vector_end(&now->threads); clock++) {
        struct thread_usage usage = {clock->own_tid, clock->running_ns, clock->ready_ns};
        const struct thread_clock *old = thread_clock_of(before, clock->tid);
        /* Otherwise it is new, though it may have an earlier thread's id. */
        if (old && old->running_ns <= clock->running_ns && old->ready_ns <= clock->ready_ns) {
            usage.running_ns -= old->running_ns;
            usage.ready_ns -= old->ready_ns;
        }
        if (usage.running_ns > 0 || usage.ready_ns > 0)
            encode_thread_usage(usage, out);
    }
}

static bool note_changes(struct clock_watch *watch, const struct trace_header *header,
                         struct event_queue *queue, const struct thread_clock_list *now, double read_at)
{
    const struct trace_clock *clock = &header->clock;
    struct time_span time = {max_i64(ticks_at(watch, clock, watch->read_at), clock->start_ticks),
                             ticks_at(watch, clock, read_at)};
    struct buffer payload = {0};
    encode_clock_interval((struct clock_interval){time, now->has_ready}, clock, time.until, &payload);
    encode_changes(&watch->clocks, now, &payload);
    bool ok = !payload.failed && note_thread_times(queue, header, time.until, &payload);
    buffer_deinit(&payload);
    watch->last_event_time = time.until;
    return ok;
}

bool clock_watch_look(struct clock_watch *watch, const struct trace_header *header, struct event_queue *queue,
                      bool is_last)
{
    if (watch->read_at == 0 || (steady_seconds() < watch->rests_until && !is_last) ||
        !is_of_target(watch, header))
        return true;
    double work_before = own_thread_seconds();
    struct thread_clock_list now = {0};
    bool ok = threads_read_clocks(watch->pid, watch->own_pid, &watch->clocks, &now);
    double read_at = steady_seconds();
    watch->rests_until = read_at + (own_thread_seconds() - work_before) * REST_PER_SECOND_OF_WORK;
    if (ok && now.threads.count > 0) {
        ok = note_changes(watch, header, queue, &now, read_at);
        thread_clock_list_deinit(&watch->clocks);
        watch->clocks = now;
        watch->read_at = read_at;
    } else {
        thread_clock_list_deinit(&now);
    }
    if (is_last)
        watch->read_at = 0;
    return ok;
}
