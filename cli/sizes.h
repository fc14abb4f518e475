/* Sizes as users type them. */
#ifndef JITSTACK_CLI_SIZES_H
#define JITSTACK_CLI_SIZES_H

#include "command.h"

/* 0 if the option is not given. False after a message. */
bool read_size(const struct arguments *arguments, const char *name, uint64_t *bytes);

#endif
