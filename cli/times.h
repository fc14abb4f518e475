/* The spellings of a time, which are the same for every option. */
#ifndef JITSTACK_CLI_TIMES_H
#define JITSTACK_CLI_TIMES_H

#include "command.h"

/* These take 1.5, 90s, 250ms, 1m30s or [dd:]hh:mm:ss. They print what is wrong with `text`, the value of the
 * option `name`, and return false. */
bool parse_seconds(const struct arguments *arguments, const char *name, const char *text, double *seconds);
/* The same, but never 0. */
bool parse_duration(const struct arguments *arguments, const char *name, const char *text, double *seconds);
/* The same for an option's value. If the option is not given, `*seconds` stays as it is. */
bool read_duration(const struct arguments *arguments, const char *name, double *seconds);

#endif
