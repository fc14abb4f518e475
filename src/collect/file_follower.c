#include "collect/file_follower.h"

#include "nettrace/reader.h"

enum {
    PIECE_SIZE = 128 * 1024
};

static bool read_piece(struct file_follower *follower, uint64_t needed, struct error *error)
{
    struct source *part = follower->part;
    struct bytes kept = source_window_from(part, needed);
    if (kept.size > 0)
        memmove(part->window.data, kept.data, kept.size);
    part->window.size = kept.size;
    size_t size = (size_t)min_u64(PIECE_SIZE, follower->file->size - part->size);
    uint8_t *room = buffer_extend(&part->window, size);
    part->size += size;
    return room && source_read(follower->file, part->size - size, room, size, error);
}

bool file_follower_init(struct file_follower *follower, const struct source *file,
                        struct read_options options, struct error *error)
{
    *follower = (struct file_follower){.file = file, .part = source_create_live(NO_FILE, file->name)};
    return follower->part && read_piece(follower, 0, error) &&
           (follower->reader = nettrace_reader_open(follower->part, options, error)) != NULL;
}

void file_follower_deinit(struct file_follower *follower)
{
    if (follower->reader)
        follower->reader->destroy(follower->reader);
    source_destroy(follower->part);
    *follower = (struct file_follower){0};
}

enum read_status file_follower_next(struct file_follower *follower, struct error *error)
{
    struct reader *reader = follower->reader;
    enum read_status status;
    while ((status = reader->next(reader, error)) == READ_WAIT && follower->part->size < follower->file->size)
        if (!read_piece(follower, reader->position, error))
            return READ_FAILED;
    follower->number += status == READ_EVENT;
    reader->event.time = reader->event.file_time;
    return status;
}
