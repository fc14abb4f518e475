/* The event in which `jitstack collect` notes how long each thread ran, and waited for a processor, since it
 * last read their clocks. A thread that is not listed did neither, or ended meanwhile.
 *
 * Each event stands alone, and its times are relative to its own, so it stays right wherever it is copied. */
#ifndef JITSTACK_DECODE_CLOCK_EVENTS_H
#define JITSTACK_DECODE_CLOCK_EVENTS_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "event/clock.h"
#include "event/event.h"
#include "model/time_span.h"

struct clock_interval {
    struct time_span time; /* in the ticks of the event's own time */
    bool has_ready;        /* otherwise the system does not tell that time */
};

struct thread_usage {
    uint64_t tid;
    uint64_t running_ns;
    uint64_t ready_ns;
};

/* False for any other event, for a short one, and for an empty interval. */
bool decode_clock_interval(const struct event *event, const struct trace_clock *clock,
                           struct clock_interval *interval, struct cursor *threads);
/* False after the last. */
bool decode_thread_usage(struct cursor *threads, struct thread_usage *usage);

/* The interval must not end after the event's time. Append its threads after it. */
void encode_clock_interval(struct clock_interval interval, const struct trace_clock *clock,
                           int64_t event_time, struct buffer *out);
void encode_thread_usage(struct thread_usage usage, struct buffer *out);

#endif
