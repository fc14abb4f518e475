/* A 32-bit time_t reaches only from 1901 to 2038. */
#undef _TIME_BITS
#define _TIME_BITS 64 /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include "os/calendar.h"

#include <time.h>

enum {
    DAYS_BEFORE_1970 = 134774,
    /* Dates are taken at noon, because in some time zones even gmtime counts leap seconds. */
    NOON = SECONDS_PER_DAY / 2,
};

struct date date_after_days(int64_t days)
{
    time_t noon = (days - DAYS_BEFORE_1970) * SECONDS_PER_DAY + NOON;
    struct tm date = {0};
    gmtime_r(&noon, &date);
    return (struct date){(unsigned)(date.tm_year + 1900), (unsigned)date.tm_mon + 1, (unsigned)date.tm_mday,
                         (unsigned)date.tm_wday};
}

int64_t days_before_month(unsigned year, unsigned month)
{
    struct tm noon = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = 1, .tm_hour = 12};
    return (timegm(&noon) + (int64_t)DAYS_BEFORE_1970 * SECONDS_PER_DAY) / SECONDS_PER_DAY;
}
