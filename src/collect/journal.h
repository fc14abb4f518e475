/* The output of a recording, which can be read at every moment. Room on the disk is set aside for its ending,
 * so a full disk stops the recording but does not spoil it. */
#ifndef JITSTACK_COLLECT_JOURNAL_H
#define JITSTACK_COLLECT_JOURNAL_H

#include "collect/spool.h"
#include "event/writer.h"

struct journal {
    struct output output;
    struct writer *writer; /* NULL unless the file is in place */
    uint64_t whole_size;   /* up to the last whole block that was written */
    uint64_t names_size;   /* of the events that the ending may repeat */
    uint64_t reserved_until;
    int failure; /* an errno value; events are dropped after one */
    double last_sync;

    struct spool spool; /* only for a stream */
    /* A stream cannot be read back, so it has a copy. */
    struct source *copy;
    struct output copy_output;
    struct writer *copy_writer;
    uint64_t left_out_of_copy;
};

/* Creates nothing visible yet, but fails if there is no room to begin. Always call journal_deinit. */
bool journal_init(struct journal *journal, const char *path, struct output_guard guard, struct error *error);
/* Puts the file in place, with that header. */
bool journal_begin(struct journal *journal, const struct recording_file *model, struct error *error);
/* These two are false only when out of memory. */
bool journal_write(struct journal *journal, const struct event *event);
bool journal_flush(struct journal *journal);
/* Sends a stream's reader what it takes, and waits that long at most for it. */
void journal_send(struct journal *journal, int milliseconds);
/* What has been written, for planning the ending. */
struct source *journal_read_back(struct journal *journal, struct error *error);
/* Whether journal->writer can still add to the output. */
bool journal_is_writable(const struct journal *journal);
/* Closes the trace, as well as it can be. A stream's spool may still have to be sent. */
bool journal_finish(struct journal *journal);
void journal_deinit(struct journal *journal);

#endif
