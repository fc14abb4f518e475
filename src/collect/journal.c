#include "collect/journal.h"

#include "decode/clr_events.h"
#include "nettrace/encoding.h"
#include "nettrace/writer.h"
#include "os/channel.h"

#include <errno.h>

enum {
    RESERVE_STEP = 256 * 1024,
    UNWRITTEN_SIZE = 512 * 1024, /* more than the writer and the output hold back */
    RECORD_OVERHEAD = 64,
    MAX_WHOLE_COPY = 256 * 1024 * 1024,
    COPY_THINNING = 1024,
};

bool journal_init(struct journal *journal, const char *path, struct output_guard guard, struct error *error)
{
    *journal = (struct journal){.copy_output.descriptor = -1};
    if (!output_open(&journal->output, path, guard, error))
        return false;
    if (!journal->output.is_stream)
        return output_reserve(&journal->output, UNWRITTEN_SIZE + RESERVE_STEP) ||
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
    output_sync_folder(&journal->output);
    journal->whole_size = journal->output.written;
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
    uint64_t needed = journal->output.written + journal->names_size + event->payload.size + UNWRITTEN_SIZE;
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

bool journal_write(struct journal *journal, const struct event *event)
{
    struct clr_event decoded;
    bool names_code = decode_clr_event(event, &decoded) || is_il_map(event->type) ||
                      event->type->provider == PROVIDER_UNIVERSAL_SYSTEM ||
                      (event->type->provider == PROVIDER_JITSTACK && event->type->id != JITSTACK_SWITCH);
    journal->names_size += names_code ? event->payload.size + RECORD_OVERHEAD : 0;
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
    if (steady_seconds() - journal->last_sync >= 1) {
        output_sync(&journal->output);
        journal->last_sync = steady_seconds();
    }
    return note_outcome(journal, ok);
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
    return note_outcome(journal, ok);
}

void journal_deinit(struct journal *journal)
{
    if (journal->writer)
        journal->writer->destroy(journal->writer);
    if (journal->copy_writer)
        journal->copy_writer->destroy(journal->copy_writer);
    spool_deinit(&journal->spool);
    output_close(&journal->output);
    output_close(&journal->copy_output);
    source_destroy(journal->copy);
}
