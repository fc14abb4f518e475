#include "event/clock.h"

#include "os/calendar.h"

/* base + offset, kept within the range of ticks. */
static int64_t shift(int64_t base, double offset)
{
    if (!(offset > -(double)base))
        return 0;
    if (offset >= (double)(MAX_TICKS - base))
        return MAX_TICKS;
    return max_i64(0, base + (int64_t)(offset < 0 ? offset - 0.5 : offset + 0.5));
}

double clock_seconds(const struct trace_clock *clock, int64_t ticks)
{
    return (double)(ticks - clock->start_ticks) / (double)clock->frequency;
}

int64_t clock_ticks_at(const struct trace_clock *clock, double seconds)
{
    return shift(clock->start_ticks, seconds * (double)clock->frequency);
}

int64_t clock_filetime(const struct trace_clock *clock, int64_t ticks)
{
    return shift(clock->start_filetime, clock_seconds(clock, ticks) * FILETIME_PER_SECOND);
}

uint64_t clock_nanoseconds(const struct trace_clock *clock, int64_t tick_count)
{
    return (uint64_t)shift(0, (double)tick_count * 1e9 / (double)clock->frequency);
}

int64_t clock_tick_count(const struct trace_clock *clock, uint64_t nanoseconds)
{
    double ticks = (double)nanoseconds * ((double)clock->frequency / 1e9) + 0.5;
    return ticks < (double)MAX_TICKS ? (int64_t)ticks : MAX_TICKS;
}

bool clock_same_scale(const struct trace_clock *a, const struct trace_clock *b)
{
    return a->kind == b->kind && a->frequency == b->frequency;
}

int64_t clock_convert(const struct trace_clock *from, const struct trace_clock *to, int64_t ticks)
{
    double head_start = (double)(from->start_filetime - to->start_filetime) / FILETIME_PER_SECOND;
    return clock_ticks_at(to, head_start + clock_seconds(from, ticks));
}

int64_t filetime_from_calendar(const struct calendar_time *time)
{
    if (time->year < 1601 || time->year > 9999 || time->month < 1 || time->month > 12 || time->day < 1)
        return 0;
    int64_t days = days_before_month(time->year, time->month) + time->day - 1;
    int64_t seconds = ((days * 24 + time->hour) * 60 + time->minute) * 60 + time->second;
    return seconds * FILETIME_PER_SECOND + (int64_t)time->millisecond * 10000;
}

struct calendar_time calendar_from_filetime(int64_t filetime)
{
    int64_t seconds = filetime / FILETIME_PER_SECOND;
    struct date date = date_after_days(seconds / SECONDS_PER_DAY);
    return (struct calendar_time){
        .year = date.year,
        .month = date.month,
        .weekday = date.weekday,
        .day = date.day,
        .hour = (unsigned)(seconds / 3600 % 24),
        .minute = (unsigned)(seconds / 60 % 60),
        .second = (unsigned)(seconds % 60),
        .millisecond = (unsigned)(filetime / 10000 % 1000),
    };
}
