/* Writes a nettrace: format 6 for a recording in that format, otherwise format 4. Payloads, stacks, metadata
 * and activity ids are copied. Ids and sequence numbers are given anew, so that events of several files can
 * be mixed and some left out. */
#ifndef JITSTACK_NETTRACE_WRITER_H
#define JITSTACK_NETTRACE_WRITER_H

#include "event/writer.h"
#include "os/output.h"

/* Takes the header of `model`, whose source is read only in format 6. It can start later than that source. */
struct writer *nettrace_writer_create(struct output *output, const struct recording_file *model,
                                      struct error *error);
/* For one that has just been flushed: its output has moved there, and its caller has already passed on those
 * losses. */
void nettrace_writer_go_on(struct writer *writer, struct output *output, struct file_health losses);

#endif
