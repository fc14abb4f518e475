/* Stands between a recording and its stream, so that a reader that pauses does not hold up the recorder: a
 * runtime that is not read grows, and cannot exit. What the reader has not taken waits in a temporary file.
 */
#ifndef JITSTACK_COLLECT_SPOOL_H
#define JITSTACK_COLLECT_SPOOL_H

#include "os/output.h"

/* A zeroed one has nothing to send. */
struct spool {
    struct output *output;
    struct source *file;
    int stream;
    uint64_t file_start; /* these two are positions in the stream */
    uint64_t sent;
    double last_taken; /* when the reader last took something, or had it all */
    int failure;       /* an errno value */
};

/* Takes the stream from the output, whose writes then go to the file. */
bool spool_init(struct spool *spool, struct output *output, struct error *error);
void spool_deinit(struct spool *spool);
/* Sends for a moment, and waits that long at most for room. */
void spool_send(struct spool *spool, int milliseconds);
bool spool_has_backlog(const struct spool *spool);
/* Whether the reader is so far behind that the recording must stop. */
bool spool_is_full(const struct spool *spool);

#endif
