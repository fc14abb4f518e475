#include "decode/clock_events.h"

bool decode_clock_interval(const struct event *event, const struct trace_clock *clock,
                           struct clock_interval *interval, struct cursor *threads)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_THREAD_TIMES)
        return false;
    *threads = cursor_over(event->payload);
    int64_t duration = clock_tick_count(clock, cursor_varuint(threads));
    int64_t delay = clock_tick_count(clock, cursor_varuint(threads));
    interval->has_ready = cursor_u8(threads) != 0;
    interval->time.until = max_i64(event->time - delay, 0);
    interval->time.from = max_i64(interval->time.until - duration, 0);
    return cursor_ok(threads) && interval->time.from < interval->time.until;
}

bool decode_thread_usage(struct cursor *threads, struct thread_usage *usage)
{
    usage->tid = cursor_varuint(threads);
    usage->running_ns = cursor_varuint(threads);
    usage->ready_ns = cursor_varuint(threads);
    return cursor_ok(threads);
}

void encode_clock_interval(struct clock_interval interval, const struct trace_clock *clock,
                           int64_t event_time, struct buffer *out)
{
    buffer_varuint(out, clock_nanoseconds(clock, interval.time.until - interval.time.from));
    buffer_varuint(out, clock_nanoseconds(clock, event_time - interval.time.until));
    buffer_integer(out, interval.has_ready, 1);
}

void encode_thread_usage(struct thread_usage usage, struct buffer *out)
{
    buffer_varuint(out, usage.tid);
    buffer_varuint(out, usage.running_ns);
    buffer_varuint(out, usage.ready_ns);
}
