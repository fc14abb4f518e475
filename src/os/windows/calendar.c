/* The C library of Windows rejects years before 1970 and after 3000, so this asks the system. */
#include "os/calendar.h"

#include <windows.h>

#define FILETIME_PER_DAY (SECONDS_PER_DAY * UINT64_C(10000000))

struct date date_after_days(int64_t days)
{
    uint64_t midnight = (uint64_t)days * FILETIME_PER_DAY;
    SYSTEMTIME date = {0};
    FileTimeToSystemTime(&(FILETIME){(DWORD)midnight, (DWORD)(midnight >> 32)}, &date);
    return (struct date){date.wYear, date.wMonth, date.wDay, date.wDayOfWeek};
}

int64_t days_before_month(unsigned year, unsigned month)
{
    FILETIME midnight = {0};
    SystemTimeToFileTime(&(SYSTEMTIME){.wYear = (WORD)year, .wMonth = (WORD)month, .wDay = 1}, &midnight);
    return (int64_t)(((uint64_t)midnight.dwHighDateTime << 32 | midnight.dwLowDateTime) / FILETIME_PER_DAY);
}
