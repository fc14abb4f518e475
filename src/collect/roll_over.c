#include "collect/roll_over.h"

#include "collect/window_copy.h"
#include "nettrace/writer.h"
#include "os/background.h"
#include "os/now.h"

#include <errno.h>

enum {
    /* A file can have the names at its start, in the snapshot before a shutdown, and at its end. */
    COPIES_OF_NAMES = 3,
    LEAST_SPACE = 256 * 1024,
    /* Each roll-over writes the names again. That is put off until it adds little to what is written anyway.
     */
    NAMES_PER_NEW_BYTE = 4,
    NAME_BYTES_PER_SECOND = 1000,
    RETRY_SECONDS = 5,
    MAX_ATTEMPTS = 12,
};

static const double LEAST_PERIOD_SECONDS = 1;
/* Shares of the space for events. */
static const double DUE_SHARE = 0.9;
static const double KEPT_SHARE = 0.5;
static const double LEAST_NEW_SHARE = 0.125;

struct roll_over {
    struct output output;
    struct window_copy copy;
    struct window_cut cut;
    struct background *work;
    struct error error;
    bool is_copied;
};

static uint64_t overhead_of(const struct journal *journal)
{
    return COPIES_OF_NAMES * journal->names.size + JOURNAL_SPARE_ROOM;
}

static double space_for_events(const struct journal *journal)
{
    uint64_t limit = journal->limits.bytes;
    return (double)max_u64(limit - min_u64(limit, overhead_of(journal)), max_u64(LEAST_SPACE, limit / 8));
}

static bool has_used(const struct journal *journal, double share)
{
    uint64_t size = journal->output.written;
    double space = space_for_events(journal);
    return journal->limits.bytes > 0 &&
           (double)(size - min_u64(size, journal->names.all_listed)) >= share * space &&
           (double)(size - journal->rolled_size) >= LEAST_NEW_SHARE * space;
}

bool roll_over_is_urgent(const struct journal *journal)
{
    return !journal->has_stopped_rolling && has_used(journal, 1);
}

static bool has_aged(const struct journal *journal)
{
    double window = journal->limits.seconds;
    double surplus = clock_seconds(&journal->clock, journal->latest) - window;
    uint64_t names = max_u64(journal->names.size, journal->opening_size);
    return window > 0 && surplus >= window && surplus >= LEAST_PERIOD_SECONDS &&
           ((journal->output.written - journal->rolled_size) * NAMES_PER_NEW_BYTE >= names ||
            surplus * NAME_BYTES_PER_SECOND >= (double)names);
}

static uint64_t offset_for_size(const struct journal *journal)
{
    uint64_t size = journal->output.written;
    uint64_t offset = size - min_u64(size, (uint64_t)(KEPT_SHARE * space_for_events(journal)));
    /* A late rundown must not take the place of the events. */
    return journal->rundown_end > offset ? offset - min_u64(offset, journal->names.last_listed) : offset;
}

static void copy_window(void *context)
{
    struct roll_over *roll = context;
    roll->is_copied = window_copy_write(&roll->copy, roll->cut, &roll->error);
    output_sync(&roll->output);
}

void roll_over_abandon(struct journal *journal)
{
    struct roll_over *roll = journal->roll_over;
    if (!roll)
        return;
    background_finish(roll->work);
    window_copy_deinit(&roll->copy);
    output_close(&roll->output);
    free(roll);
    journal->roll_over = NULL;
}

/* The old file goes on. That may be all it takes, as when a reader on Windows holds it. */
static void note_failure(struct journal *journal, int cause)
{
    roll_over_abandon(journal);
    journal->retries_at = steady_seconds() + RETRY_SECONDS;
    if (!journal->has_stopped_rolling &&
        (++journal->failed_roll_overs >= MAX_ATTEMPTS || has_used(journal, 1)))
        journal->failure = cause;
}

static void start(struct journal *journal, struct window_cut cut)
{
    struct roll_over *roll = journal->roll_over = calloc(1, sizeof *roll);
    errno = ENOMEM;
    if (roll && output_open(&roll->output, buffer_string(&journal->output.path),
                            (struct output_guard){.predecessor = &journal->identity}, &roll->error)) {
        roll->cut = cut;
        roll->copy.output = &roll->output;
        roll->copy.file = output_read_back(&journal->output, journal->whole_size, &roll->error);
        roll->work = roll->copy.file && !roll->output.is_stream ? background_start(copy_window, roll) : NULL;
    }
    if (!roll || !roll->work)
        note_failure(journal, roll && roll->output.refusal ? EEXIST : errno);
}

static void take_new_file(struct journal *journal, struct roll_over *roll)
{
    struct output old = journal->output;
    struct writer *old_writer = journal->writer;
    journal->output = roll->output;
    journal->writer = roll->copy.writer;
    nettrace_writer_go_on(journal->writer, &journal->output, old_writer->losses);
    roll->output = old;
    roll->copy.writer = old_writer;
    journal->identity = output_identify(&journal->output);
    journal->clock = roll->copy.header.clock;
    journal->names = roll->copy.names;
    journal->opening_size = roll->copy.opening_size;
    journal->whole_size = journal->rolled_size = journal->output.written;
    journal->reserved_until = journal->rundown_end = journal->synced_size = 0;
    journal->failed_roll_overs = 0;
    journal->roll_overs++;
}

static void finish(struct journal *journal)
{
    struct roll_over *roll = journal->roll_over;
    background_finish(roll->work);
    roll->work = NULL;
    roll->copy.file->size = journal->whole_size;
    if (!roll->is_copied || !window_copy_catch_up(&roll->copy, &roll->error) ||
        !output_commit(&roll->output, &roll->error)) {
        note_failure(journal, roll->output.failure           ? roll->output.failure
                              : roll->error.kind == ERROR_IO ? EIO
                                                             : ENOMEM);
        return;
    }
    take_new_file(journal, roll);
    roll_over_abandon(journal);
}

void roll_over_advance(struct journal *journal)
{
    if (journal->has_stopped_rolling || journal->failure)
        return;
    journal->has_outgrown_limit |=
        journal->limits.bytes > 0 &&
        (double)overhead_of(journal) + space_for_events(journal) > (double)journal->limits.bytes &&
        journal->output.written + journal->names.size > journal->limits.bytes;
    bool is_urgent = has_used(journal, 1);
    bool is_full = has_used(journal, DUE_SHARE);
    if (!journal->roll_over && (is_full || has_aged(journal)) &&
        (is_urgent || steady_seconds() >= journal->retries_at))
        start(journal,
              (struct window_cut){journal_window_start(journal), is_full ? offset_for_size(journal) : 0});
    if (journal->roll_over && (is_urgent || background_is_done(journal->roll_over->work)))
        finish(journal);
}

void roll_over_end(struct journal *journal)
{
    journal->has_stopped_rolling = true;
    if (journal->roll_over)
        finish(journal);
    if (journal_window_start(journal) > journal->clock.start_ticks)
        start(journal, (struct window_cut){journal_window_start(journal), 0});
    if (journal->roll_over)
        finish(journal);
}
