/* The system's Gregorian calendar. Days are counted from 1 January 1601, as in a FILETIME. */
#ifndef JITSTACK_OS_CALENDAR_H
#define JITSTACK_OS_CALENDAR_H

#include "base/base.h"

#define SECONDS_PER_DAY 86400

struct date {
    unsigned year, month, day;
    unsigned weekday; /* 0 is Sunday */
};

/* Both are for the years 1601 to 30827. The month is from 1 to 12. */
struct date date_after_days(int64_t days);
int64_t days_before_month(unsigned year, unsigned month);

#endif
