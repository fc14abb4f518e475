#include "collect/bundle_mirror.h"

#include "base/text.h"
#include "os/folder.h"
#include "os/now.h"

#include <errno.h>

enum {
    READER_WAIT_MS = 5,
};

static bool remove_folder(void *context)
{
    const char *folder = buffer_string(context);
    struct name_list entries = {0};
    struct buffer path = {0};
    folder_list(folder, &entries);
    for (size_t i = 0; i < entries.names.count; i++) {
        path.size = 0;
        buffer_format(&path, "%s/%s", folder, entries.names.items[i]);
        path_remove(buffer_string(&path));
    }
    path_remove(folder);
    buffer_deinit(&path);
    name_list_deinit(&entries);
    return false;
}

bool bundle_mirror_init(struct bundle_mirror *mirror, const char *path, struct output_guard guard,
                        struct error *error)
{
    *mirror = (struct bundle_mirror){0};
    struct output *output = &mirror->output;
    if (!output_open(output, path, guard, error) ||
        (output->is_stream && !spool_init(&mirror->spool, output, error)))
        return false;
    /* The temporary folder may be in memory, so it serves only where there is no other. */
    if (!(output->is_stream ? folder_create_temporary(&mirror->folder, error)
                            : folder_create_beside(buffer_string(&output->path), &mirror->folder, error)))
        return false;
    helper_start(&mirror->cleaner, &(int){NO_FILE}, remove_folder, &mirror->folder);
    return true;
}

static void free_file(struct mirrored_file *file)
{
    source_destroy(file->open);
    path_remove(buffer_string(&file->path));
    buffer_deinit(&file->path);
    free(file);
}

void bundle_mirror_deinit(struct bundle_mirror *mirror)
{
    for (size_t i = 0; i < mirror->files.count; i++)
        free_file(mirror->files.items[i]);
    vector_free(&mirror->files);
    if (mirror->folder.size > 0)
        remove_folder(&mirror->folder);
    helper_release(&mirror->cleaner);
    buffer_deinit(&mirror->folder);
    spool_deinit(&mirror->spool);
    output_close(&mirror->output);
}

struct mirrored_file *bundle_mirror_add(struct bundle_mirror *mirror)
{
    struct mirrored_file *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    buffer_format(&file->path, "%s/%u.nettrace", buffer_string(&mirror->folder), ++mirror->file_count);
    if (*buffer_string(&file->path) && vector_push(&mirror->files, file))
        return file;
    free_file(file);
    return NULL;
}

static void note_failure(struct bundle_mirror *mirror, const struct error *error)
{
    if (!mirror->has_failed)
        mirror->error = *error;
    mirror->has_failed = true;
}

/* A piece that replaces a part must stay in one. */
bool bundle_write_piece(struct output *output, struct bundle_piece piece, const struct source *source,
                        struct error *error)
{
    if (output->written == 0)
        bundle_encode_start(&output->pending);
    bool is_split = piece.replaced == 0 && piece.size > 0;
    if (!is_split)
        bundle_encode_piece(&output->pending, piece);
    for (uint64_t done = 0; done < piece.size; done += BUNDLE_USUAL_PIECE_SIZE) {
        size_t size = (size_t)min_u64(BUNDLE_USUAL_PIECE_SIZE, piece.size - done);
        if (is_split)
            bundle_encode_piece(&output->pending,
                                (struct bundle_piece){piece.part, 0, piece.offset + done, size});
        uint8_t *room = buffer_extend(&output->pending, size);
        if (!room || !source_read(source, piece.offset + done, room, size, error))
            return false;
        if (!output_drain(output))
            break;
    }
    return output_flush(output) || output_explain(output, error);
}

static bool append_piece(struct bundle_mirror *mirror, struct bundle_piece piece, const struct source *source)
{
    struct output *output = &mirror->output;
    struct error error = {0};
    uint64_t whole_size = output->written;
    if (output->is_stream && mirror->has_failed)
        return false;
    if (bundle_write_piece(output, piece, source, &error) &&
        (mirror->is_in_place || output_commit(output, &error))) {
        if (!mirror->is_in_place) {
            output_sync_folder(output);
            mirror->identity = output_identify(output);
        }
        mirror->is_in_place = true;
        return true;
    }
    note_failure(mirror, &error);
    if (!output->is_stream)
        output_cut(output, whole_size);
    return false;
}

static bool copy_whole_file(struct output *output, struct mirrored_file *file, struct error *error)
{
    struct source *finished = file->open ? NULL : source_open(buffer_string(&file->path), error);
    const struct source *source = file->open ? file->open : finished;
    bool ok = source && bundle_write_piece(output, (struct bundle_piece){file->part, 0, 0, file->copied},
                                           source, error);
    source_destroy(finished);
    return ok;
}

/* Puts a bundle without the dead parts in the place of the old one. */
static void rewrite(struct bundle_mirror *mirror)
{
    struct output fresh;
    struct error error = {0};
    bool ok = output_open(&fresh, buffer_string(&mirror->output.path),
                          (struct output_guard){.predecessor = &mirror->identity}, &error);
    for (size_t i = 0; ok && i < mirror->files.count; i++)
        ok = mirror->files.items[i]->part == 0 || copy_whole_file(&fresh, mirror->files.items[i], &error);
    if (ok && output_commit(&fresh, &error)) {
        output_sync_folder(&fresh);
        output_close(&mirror->output);
        mirror->output = fresh;
        mirror->identity = output_identify(&mirror->output);
        mirror->dead_size = 0;
    } else {
        note_failure(mirror, &error);
        output_close(&fresh);
    }
}

static bool is_due_for_rewrite(const struct bundle_mirror *mirror, uint64_t dying, uint64_t coming)
{
    uint64_t size = mirror->output.written + coming + BUNDLE_PIECE_HEADER_SIZE;
    uint64_t dead = mirror->dead_size + dying;
    return dead > 0 && !mirror->output.is_stream && !mirror->has_failed &&
           (dead > size / 2 || (mirror->size_limit > 0 && size > mirror->size_limit));
}

static bool is_same_file(const struct source *a, const struct source *b)
{
    return a && a->identity.device == b->identity.device && a->identity.inode == b->identity.inode;
}

static void follow(struct bundle_mirror *mirror, struct mirrored_file *file)
{
    struct error error = {0};
    const char *path = buffer_string(&file->path);
    if (file->part == 0 && !path_exists(path))
        return;
    struct source *now = source_open(path, &error);
    if (!now) {
        note_failure(mirror, &error);
        return;
    }
    bool goes_on = is_same_file(file->open, now) && now->size >= file->copied;
    struct bundle_piece piece =
        goes_on ? (struct bundle_piece){file->part, 0, file->copied, now->size - file->copied}
                : (struct bundle_piece){++mirror->part_count, file->part, 0, now->size};
    uint64_t dying = goes_on ? 0 : file->copied;
    bool rewrites = piece.size > 0 && is_due_for_rewrite(mirror, dying, piece.size);
    if (piece.size == 0 || !(rewrites || append_piece(mirror, piece, now))) {
        source_destroy(now);
        return;
    }
    source_destroy(file->open);
    file->open = now;
    file->part = piece.part;
    file->copied = now->size;
    mirror->dead_size += dying;
    if (!rewrites)
        return;
    rewrite(mirror);
    mirror->is_frozen = mirror->has_failed;
}

void bundle_mirror_update(struct bundle_mirror *mirror)
{
    for (size_t i = 0; i < mirror->files.count && !mirror->has_failed; i++)
        if (mirror->files.items[i]->finished_at == 0)
            follow(mirror, mirror->files.items[i]);
    struct error error = {0};
    if (steady_seconds() - mirror->last_sync >= 1 && mirror->is_in_place) {
        output_sync(&mirror->output);
        mirror->last_sync = steady_seconds();
    }
    spool_send(&mirror->spool, READER_WAIT_MS);
    if (mirror->spool.failure)
        mirror->output.failure = mirror->spool.failure;
    if (mirror->output.failure)
        output_explain(&mirror->output, &error);
    else if (spool_is_full(&mirror->spool))
        error_set(&error, ERROR_IO,
                  "the stream's reader fell too far behind; record to a file, or fewer events");
    else
        return;
    note_failure(mirror, &error);
}

static void forget(struct bundle_mirror *mirror, struct mirrored_file *file)
{
    size_t kept = 0;
    for (size_t i = 0; i < mirror->files.count; i++)
        if (mirror->files.items[i] != file)
            mirror->files.items[kept++] = mirror->files.items[i];
    mirror->files.count = kept;
    free_file(file);
}

/* It is tried after a failure too: a recorder that is done has freed the room that it had set aside. */
void bundle_mirror_finish_file(struct bundle_mirror *mirror, struct mirrored_file *file, bool stays)
{
    if (!mirror->is_frozen)
        follow(mirror, file);
    source_destroy(file->open);
    file->open = NULL;
    file->finished_at = steady_seconds();
    if (!stays || file->part == 0)
        forget(mirror, file);
}

void bundle_mirror_drop(struct bundle_mirror *mirror, struct mirrored_file *file)
{
    if (append_piece(mirror, (struct bundle_piece){.replaced = file->part}, NULL))
        mirror->dead_size += file->copied;
    forget(mirror, file);
}

void bundle_mirror_close(struct bundle_mirror *mirror)
{
    if (mirror->dead_size > 0 && !mirror->output.is_stream && !mirror->has_failed)
        rewrite(mirror);
    if (mirror->is_in_place)
        append_piece(mirror, (struct bundle_piece){0}, NULL);
    mirror->last_sync = 0;
    bundle_mirror_update(mirror);
}
