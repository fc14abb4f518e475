#include "collect/periodic_sync.h"

#include "os/background.h"
#include "os/now.h"

#include <errno.h>

static void sync_file(void *context)
{
    struct periodic_sync *sync = context;
    if (!file_sync(sync->file))
        sync->failure = errno;
    file_close(sync->file);
    if (sync->path.size > 0)
        path_sync_folder(buffer_string(&sync->path));
}

bool periodic_sync_advance(struct periodic_sync *sync, struct output *output, bool has_new_name)
{
    if (output->is_stream || steady_seconds() - sync->started < 1 ||
        (sync->work && !background_is_done(sync->work)))
        return false;
    periodic_sync_deinit(sync);
    output->failure = output->failure ? output->failure : sync->failure;
    if (has_new_name)
        buffer_text(&sync->path, buffer_string(&output->path));
    sync->started = steady_seconds();
    sync->file = file_duplicate(output->descriptor);
    if (sync->file != NO_FILE && !(sync->work = background_start(sync_file, sync)))
        sync_file(sync);
    return sync->file != NO_FILE;
}

void periodic_sync_deinit(struct periodic_sync *sync)
{
    background_finish(sync->work);
    sync->work = NULL;
    buffer_deinit(&sync->path);
    sync->path = (struct buffer){0};
}
