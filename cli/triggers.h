/* The options of `collect` that are for waiting on trouble: triggers, and the restarts of a process. */
#ifndef JITSTACK_CLI_TRIGGERS_H
#define JITSTACK_CLI_TRIGGERS_H

#include "command.h"

extern const struct option_spec trigger_options[];

/* All but the exception types. Call it once the limits of the window are read. False after a message. */
bool read_trigger_options(const struct arguments *arguments, jst_collect_options *collect);

#endif
