/* Tells whether a file may be a trace, or an archive of one. It asks less than the readers do, because a
 * damaged trace is still worth keeping. */
#ifndef JITSTACK_OS_TRACE_SIGNS_H
#define JITSTACK_OS_TRACE_SIGNS_H

#include "os/source.h"

/* What the file is, such as "is a trace", to follow its name in a message. NULL if it has no such sign. */
const char *trace_signs_in(const struct source *file);
/* For an archive's entry. False for an archive that can be opened in its turn. */
bool entry_may_be_trace(const char *name, struct bytes first_bytes);

#endif
