/* Writes a recording of several processes: a nettrace for each, as the parts of a bundle. */
#ifndef JITSTACK_TRACE_PROCESS_WRITERS_H
#define JITSTACK_TRACE_PROCESS_WRITERS_H

#include "event/writer.h"
#include "os/output.h"

/* Adds the last events to the trace of one process, whose latest event has that time. */
typedef bool process_closer(void *context, uint32_t pid, int64_t latest, struct writer *writer);

/* A process that is given no event gets no part. */
struct writer *process_writers_create(struct output *output, const struct recording *recording,
                                      process_closer *close, void *context, struct error *error);

#endif
