/* The output of a recording, which can be read at every moment. Room on the disk is set aside for its ending,
 * so a full disk stops the recording but does not spoil it. */
#ifndef JITSTACK_COLLECT_JOURNAL_H
#define JITSTACK_COLLECT_JOURNAL_H

#include "collect/names_tally.h"
#include "collect/periodic_sync.h"
#include "collect/spool.h"
#include "collect/status.h"
#include "event/writer.h"

enum {
    JOURNAL_SPARE_ROOM = 768 * 1024 /* which is set aside besides that for names */
};

struct journal {
    struct output output;
    struct writer *writer; /* NULL unless the file is in place */
    uint64_t whole_size;   /* up to the last whole block that was written */
    struct names_tally names;
    uint64_t reserved_until;
    int failure; /* an errno value; events are dropped after one */
    struct periodic_sync sync;
    uint64_t synced_size;
    struct trace_clock clock; /* of the file */
    int64_t latest;           /* the time of the last event, apart from what a rundown brings */

    /* With limits, roll_over.c replaces the file and its writer now and then. */
    struct window_limits limits;   /* the caller may set them at any time */
    struct roll_over *roll_over;   /* that is under way, or NULL */
    int64_t stop_time;             /* where the last window ends, though events may follow; 0 until then */
    struct file_identity identity; /* of the file, as its path gave it when it was put there */
    uint64_t roll_overs;
    uint64_t rolled_size;  /* of the file after the last one */
    uint64_t opening_size; /* of the events in it that restate earlier ones */
    uint64_t rundown_end;  /* where its last rundown ends */
    unsigned failed_roll_overs;
    double retries_at;
    bool has_stopped_rolling;
    bool has_outgrown_limit; /* the names leave too little of the size for events */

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
/* Nothing else has happened up to that time. With limits, a long silence is noted, so that the file of a
 * process that hangs does not end with its last event. False when out of memory. */
bool journal_pass_time(struct journal *journal, const struct trace_header *header, int64_t time);
/* Where the window starts, or the file if that is later. */
int64_t journal_window_start(const struct journal *journal);
/* Drops what is older than the window, for the last time. False when out of memory. */
bool journal_keep_window(struct journal *journal);
/* Sends a stream's reader what it takes, and waits that long at most for it. */
void journal_send(struct journal *journal, int milliseconds);
/* What has been written, for planning the ending. */
struct source *journal_read_back(struct journal *journal, struct error *error);
/* Whether journal->writer can still add to the output. */
bool journal_is_writable(const struct journal *journal);
/* Closes the trace, as well as it can be. A stream's spool may still have to be sent. */
bool journal_finish(struct journal *journal);
void journal_deinit(struct journal *journal);

static inline bool journal_has_limits(const struct journal *journal)
{
    return journal->limits.seconds > 0 || journal->limits.bytes > 0;
}

#endif
