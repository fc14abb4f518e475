#include "collect/spool.h"

#include "os/now.h"
#include "os/outlet.h"

#include <errno.h>

enum {
    PIECE_SIZE = 32 * 1024,
    USUAL_SIZE = 4 * 1024 * 1024,
    MAX_SIZE = 256 * 1024 * 1024,
    TURN_MS = 20,
};

bool spool_init(struct spool *spool, struct output *output, struct error *error)
{
    struct source *file = source_create_temporary("the recording", error);
    if (!file)
        return false;
    *spool = (struct spool){.output = output, .file = file, .stream = output->descriptor};
    /* A stream that is read promptly then outlasts a temporary folder that fills up. */
    file_reserve(file->descriptor, 0, USUAL_SIZE);
    output->descriptor = file_duplicate(file->descriptor);
    return output->descriptor >= 0 || error_from_errno(error, "write", buffer_string(&output->path));
}

void spool_deinit(struct spool *spool)
{
    if (spool->file)
        file_close(spool->stream);
    source_destroy(spool->file);
    spool->file = NULL;
}

bool spool_has_backlog(const struct spool *spool)
{
    return spool->file && !spool->failure && !spool->output->failure && spool->sent < spool->output->written;
}

bool spool_is_full(const struct spool *spool)
{
    return spool->file && spool->output->written - spool->file_start > MAX_SIZE;
}

/* Returns whether the reader took something. */
static bool send_piece(struct spool *spool, int milliseconds)
{
    uint8_t piece[PIECE_SIZE];
    size_t size = (size_t)min_u64(sizeof piece, spool->output->written - spool->sent);
    errno = EIO;
    int64_t got = file_read_some(spool->file->descriptor, spool->sent - spool->file_start, piece, size);
    int64_t taken =
        got > 0 ? outlet_write_some(spool->stream, (struct bytes){piece, (size_t)got}, milliseconds) : -1;
    if (taken < 0)
        spool->failure = errno;
    if (taken <= 0)
        return false;
    spool->sent += (uint64_t)taken;
    spool->last_taken = steady_seconds();
    return true;
}

void spool_send(struct spool *spool, int milliseconds)
{
    double since = steady_seconds();
    if (!spool_has_backlog(spool)) {
        spool->last_taken = spool->failure ? spool->last_taken : since;
        return;
    }
    while (send_piece(spool, milliseconds) && spool_has_backlog(spool) &&
           steady_seconds() - since < TURN_MS / 1000.0)
        continue;
    if (spool->sent == spool->output->written)
        spool->file_start = spool->sent;
    /* On Windows, a read moves the position too. */
    if (!outlet_seek(spool->output->descriptor, spool->output->written - spool->file_start))
        spool->failure = errno;
}
