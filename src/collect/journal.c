#include "collect/journal.h"

#include "base/text.h"
#include "collect/roll_over.h"
#include "collect/run_notes.h"
#include "collect/window_copy.h"
#include "nettrace/encoding.h"
#include "nettrace/writer.h"
#include "os/channel.h"

#include <errno.h>

enum {
    RESERVE_STEP = 256 * 1024,
    UNWRITTEN_SIZE = JOURNAL_SPARE_ROOM - RESERVE_STEP, /* more than the writer and the output hold back */
    MAX_WHOLE_COPY = 256 * 1024 * 1024,
    COPY_THINNING = 1024,
};

static const double LONGEST_SILENCE_SECONDS = 0.25;

bool journal_init(struct journal *journal, const char *path, struct output_guard guard, struct error *error)
{
    *journal = (struct journal){.copy_output.descriptor = -1};
    if (!output_open(&journal->output, path, guard, error))
        return false;
    if (!journal->output.is_stream)
        return output_reserve(&journal->output, JOURNAL_SPARE_ROOM) ||
               error_from_errno(error, "set aside the first 0.8 MB for", path);
    journal->copy = source_create_temporary("the recording", error);
    return journal->copy && output_open_temporary(&journal->copy_output, journal->copy, error) &&
           spool_init(&journal->spool, &journal->output, error);
}

void journal_send(struct journal *journal, int milliseconds)
{
    spool_send(&journal->spool, milliseconds);
    if (journal->spool.failure)
        journal->failure = journal->output.failure = journal->spool.failure;
    else if (!journal->failure && spool_is_full(&journal->spool))
        journal->failure = ENOBUFS;
}

static bool put_in_place(struct journal *journal, struct error *error)
{
    if (!output_commit(&journal->output, error))
        return false;
    journal_send(journal, 0);
    return !journal->output.failure || output_explain(&journal->output, error);
}

bool journal_begin(struct journal *journal, const struct recording_file *model, struct error *error)
{
    journal->writer = nettrace_writer_create(&journal->output, model, error);
    if (!journal->writer)
        return false;
    if ((journal->copy &&
         !(journal->copy_writer = nettrace_writer_create(&journal->copy_output, model, error))) ||
        !put_in_place(journal, error)) {
        journal->writer->destroy(journal->writer);
        journal->writer = NULL;
        return false;
    }
    journal->identity = output_identify(&journal->output);
    output_sync_folder(&journal->output);
    journal->whole_size = journal->synced_size = journal->output.written;
    journal->clock = model->header.clock;
    journal->latest = journal->clock.start_ticks;
    return true;
}

/* A failed write ends the recording in good order; only a lack of memory fails it. */
static bool note_outcome(struct journal *journal, bool ok)
{
    if (!journal->output.failure)
        journal->whole_size = journal->output.written;
    if (!journal->failure)
        journal->failure = journal->output.failure;
    return ok || journal->output.failure;
}

static void reserve(struct journal *journal, const struct event *event)
{
    uint64_t needed = journal->output.written + journal->names.size + event->payload.size + UNWRITTEN_SIZE;
    if (needed <= journal->reserved_until)
        return;
    journal->reserved_until = needed + RESERVE_STEP;
    if (!output_reserve(&journal->output, journal->reserved_until))
        journal->failure = errno;
}

/* Past its limit, the copy keeps what names code and a sample of the rest. */
static bool write_copy(struct journal *journal, const struct event *event, bool names_code)
{
    if (!journal->copy || (!names_code && journal->copy_output.written > MAX_WHOLE_COPY &&
                           ++journal->left_out_of_copy % COPY_THINNING != 0))
        return true;
    return journal->copy_output.failure || journal->copy_writer->write(journal->copy_writer, event) ||
           journal->copy_output.failure;
}

/* A rundown, and the notes that come with it, follow the end of the recording. */
static bool tells_time(const struct event_type *type)
{
    return type->provider != PROVIDER_CLR_RUNDOWN && type->provider != PROVIDER_EVENTPIPE &&
           (type->provider != PROVIDER_JITSTACK || type->id != JITSTACK_THREAD);
}

bool journal_write(struct journal *journal, const struct event *event)
{
    if (!journal->failure && roll_over_is_urgent(journal) && !journal_flush(journal))
        return false;
    struct event late;
    if (journal->roll_overs > 0 && event->time < journal->clock.start_ticks) {
        late = *event;
        event = &late;
        if (!window_admits(&journal->clock, &late))
            return true;
    }
    bool names_code = names_tally_add(&journal->names, event);
    if (tells_time(event->type))
        journal->latest = max_i64(journal->latest, event->time);
    else if (event->type->provider == PROVIDER_CLR_RUNDOWN)
        journal->rundown_end = journal->output.written;
    if (!journal->failure)
        reserve(journal, event);
    return journal->failure || (note_outcome(journal, journal->writer->write(journal->writer, event)) &&
                                write_copy(journal, event, names_code));
}

bool journal_flush(struct journal *journal)
{
    if (!journal_is_writable(journal))
        return true;
    bool ok = journal->writer->flush(journal->writer);
    if (journal->synced_size != journal->output.written &&
        periodic_sync_advance(&journal->sync, &journal->output, journal->synced_size == 0))
        journal->synced_size = journal->output.written;
    ok = note_outcome(journal, ok);
    if (ok && journal_has_limits(journal))
        roll_over_advance(journal);
    return ok;
}

bool journal_pass_time(struct journal *journal, const struct trace_header *header, int64_t time)
{
    static const struct event_type type = {.provider = PROVIDER_JITSTACK,
                                           .id = JITSTACK_SILENCE,
                                           .provider_name = "Jitstack",
                                           .name = "Silence"};
    if (!journal->writer || !journal_has_limits(journal) || time <= journal->latest ||
        (double)(time - journal->latest) < LONGEST_SILENCE_SECONDS * (double)journal->clock.frequency)
        return true;
    struct event event = note_event(&type, header, time, bytes_of(""));
    return journal_write(journal, &event);
}

int64_t journal_window_start(const struct journal *journal)
{
    int64_t end = journal->stop_time > 0 ? min_i64(journal->stop_time, journal->latest) : journal->latest;
    double surplus = clock_seconds(&journal->clock, end) - journal->limits.seconds;
    return journal->limits.seconds > 0 && surplus > 0 ? clock_ticks_at(&journal->clock, surplus)
                                                      : journal->clock.start_ticks;
}

bool journal_keep_window(struct journal *journal)
{
    journal->has_stopped_rolling = true;
    if (!journal_flush(journal))
        return false;
    if (journal_is_writable(journal) && !journal->failure)
        roll_over_end(journal);
    roll_over_abandon(journal);
    return true;
}

bool journal_is_writable(const struct journal *journal)
{
    return journal->writer && !journal->output.failure;
}

struct source *journal_read_back(struct journal *journal, struct error *error)
{
    if (!journal_flush(journal))
        return NULL;
    if (!journal->copy)
        return output_read_back(&journal->output, journal->whole_size, error);
    if (!journal->copy_writer->flush(journal->copy_writer) && !journal->copy_output.failure)
        return NULL;
    return output_read_back(&journal->copy_output, UINT64_MAX, error);
}

bool journal_finish(struct journal *journal)
{
    if (journal_is_writable(journal) && !note_outcome(journal, journal->writer->finish(journal->writer)))
        return false;
    if (journal->output.is_stream)
        return true;
    /* This drops half a block, and frees the room that was set aside. */
    bool needs_end_mark = journal->output.failure;
    output_cut(&journal->output, journal->whole_size);
    if (needs_end_mark)
        nettrace_encode_end(&journal->output.pending, NETTRACE_FIRST_VERSION);
    bool ok = output_flush(&journal->output);
    output_sync(&journal->output);
    if (journal->roll_overs > 0)
        output_sync_folder(&journal->output);
    return note_outcome(journal, ok);
}

void journal_deinit(struct journal *journal)
{
    roll_over_abandon(journal);
    periodic_sync_deinit(&journal->sync);
    if (journal->writer)
        journal->writer->destroy(journal->writer);
    if (journal->copy_writer)
        journal->copy_writer->destroy(journal->copy_writer);
    spool_deinit(&journal->spool);
    output_close(&journal->output);
    output_close(&journal->copy_output);
    source_destroy(journal->copy);
}
