/* Tells whether a file may be a trace, or an archive of one. It asks less than the readers do, because a
 * damaged trace is still worth keeping. */
#ifndef JITSTACK_OS_TRACE_SIGNS_H
#define JITSTACK_OS_TRACE_SIGNS_H

#include "os/source.h"

/* What the file is, such as "is a trace", to follow its name in a message. NULL if it has no such sign. */
const char *trace_signs_in(const struct source *file);

#endif
