/* The trace that --diff compares with, and the options that select within it. */
#ifndef JITSTACK_CLI_BASE_H
#define JITSTACK_CLI_BASE_H

#include "session.h"

extern const struct option_spec base_options[];

/* False after a message, also if one of the options is given without --diff. */
bool read_base_options(const struct arguments *arguments, jst_scale *scale);

/* The command line as it would be for the base alone. */
struct arguments arguments_for_base(const struct arguments *arguments);
void free_base_arguments(struct arguments *base);

/* Follows an error in opening the base. */
void blame_base(void);

#endif
