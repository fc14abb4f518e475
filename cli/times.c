#include "times.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Moves `*text` past digits, and past a fraction if `takes_fraction`. NAN if there are none. */
static double take_number(const char **text, bool takes_fraction)
{
    char digits[32];
    size_t size = strspn(*text, takes_fraction ? "0123456789." : "0123456789");
    snprintf(digits, sizeof digits, "%.*s", (int)size, *text);
    *text += size;
    char *end;
    double number = strtod(digits, &end);
    return size > 0 && end == digits + size ? number : NAN;
}

static bool take_unit(const char **text, const char *unit)
{
    const char *at = *text;
    for (; *unit && tolower((unsigned char)*at) == *unit; unit++)
        at++;
    if (*unit || isalpha((unsigned char)*at))
        return false;
    *text = at;
    return true;
}

/* Numbers with units, the largest unit first. */
static double seconds_with_units(const char *text)
{
    static const struct {
        const char *name;
        double seconds;
        double parts; /* dividing by these is exact where multiplying by 0.001 is not */
    } units[] = {{"d", 86400, 1}, {"h", 3600, 1}, {"m", 60, 1},  {"s", 1, 1},
                 {"ms", 1, 1e3},  {"us", 1, 1e6}, {"ns", 1, 1e9}};
    size_t count = sizeof units / sizeof *units;
    double seconds = 0;
    for (size_t unit = 0; *text; unit++) {
        double number = take_number(&text, true);
        while (unit < count && !take_unit(&text, units[unit].name))
            unit++;
        if (unit == count)
            return NAN;
        seconds += number * units[unit].seconds / units[unit].parts;
    }
    return seconds;
}

/* .NET's [d.]hh:mm[:ss] and d:hh:mm:ss. */
static double seconds_with_colons(const char *text)
{
    int colons = 0;
    for (const char *at = text; *at; at++)
        colons += *at == ':';
    static const double units[] = {86400, 3600, 60, 1};
    bool has_days = colons == 3 || text[strcspn(text, ".:")] == '.';
    double seconds = 0;
    for (int i = !has_days; i < 4; i++) {
        seconds += take_number(&text, i == 3) * units[i];
        if (!*text)
            return i >= 2 ? seconds : NAN;
        if (*text++ != (i == 0 && colons < 3 ? '.' : ':'))
            break;
    }
    return NAN;
}

static double seconds_in(const char *text)
{
    char *end;
    double number = strtod(text, &end);
    if (*text == 0 || strpbrk(text, "xX")) /* strtod also reads hexadecimal */
        return NAN;
    return *end == 0 ? number : strchr(text, ':') ? seconds_with_colons(text) : seconds_with_units(text);
}

bool parse_seconds(const struct arguments *arguments, const char *name, const char *text, double *seconds)
{
    *seconds = seconds_in(text);
    if (*seconds < INFINITY && *seconds >= 0)
        return true;
    usage_error(arguments,
                "--%s needs seconds from the start of the trace, such as 1.5, or a time such as 250ms or "
                "1m30s, not \"%s\"",
                name, text);
    return false;
}

bool parse_duration(const struct arguments *arguments, const char *name, const char *text, double *seconds)
{
    *seconds = seconds_in(text);
    if (*seconds<INFINITY && * seconds> 0)
        return true;
    usage_error(arguments, "--%s needs a time such as 00:00:30, 30s or 1m30s, not \"%s\"", name, text);
    return false;
}

bool read_duration(const struct arguments *arguments, const char *name, double *seconds)
{
    const char *text = option_value(arguments, name);
    return !text || parse_duration(arguments, name, text, seconds);
}
