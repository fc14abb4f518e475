/* A trace's clock: ticks at a fixed rate, tied to the calendar at one instant. */
#ifndef JITSTACK_EVENT_CLOCK_H
#define JITSTACK_EVENT_CLOCK_H

#include "base/base.h"

/* Ticks are clamped to [0, MAX_TICKS], so differences between them cannot overflow. */
#define MAX_TICKS ((int64_t)1 << 62)

#define FILETIME_PER_SECOND 10000000
#define NS_PER_MS 1000000

enum clock_kind {
    CLOCK_KIND_COUNTER = 1, /* QueryPerformanceCounter or CLOCK_MONOTONIC */
    CLOCK_KIND_SYSTEM_TIME = 2,
    CLOCK_KIND_CPU_CYCLES = 3,
    CLOCK_KIND_PERF = 256, /* any other of Linux's, which no runtime uses */
};

struct trace_clock {
    enum clock_kind kind;
    int64_t frequency;      /* ticks a second; at least 1 */
    int64_t start_ticks;    /* when the recording began */
    int64_t start_filetime; /* the same instant, in 100 ns since 1601 UTC; 0 if unknown */
};

static inline int64_t ticks_from_file(uint64_t raw)
{
    return (int64_t)min_u64(raw, MAX_TICKS);
}

/* Seconds since the recording began. */
double clock_seconds(const struct trace_clock *clock, int64_t ticks);
int64_t clock_ticks_at(const struct trace_clock *clock, double seconds);
int64_t clock_filetime(const struct trace_clock *clock, int64_t ticks);
uint64_t clock_nanoseconds(const struct trace_clock *clock, int64_t tick_count);
/* The reverse, up to MAX_TICKS. */
int64_t clock_tick_count(const struct trace_clock *clock, uint64_t nanoseconds);

/* Whether ticks of two files of one boot can be compared as they are. */
bool clock_same_scale(const struct trace_clock *a, const struct trace_clock *b);

/* The tick of `to` at the calendar time that `from` gives to `ticks`. */
int64_t clock_convert(const struct trace_clock *from, const struct trace_clock *to, int64_t ticks);

struct calendar_time {
    unsigned year, month, weekday, day, hour, minute, second, millisecond;
};

int64_t filetime_from_calendar(const struct calendar_time *time);
struct calendar_time calendar_from_filetime(int64_t filetime);

#endif
