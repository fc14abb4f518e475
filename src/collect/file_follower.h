/* Reads the events of a nettrace that is still being written, as far as it is told that the file reaches. */
#ifndef JITSTACK_COLLECT_FILE_FOLLOWER_H
#define JITSTACK_COLLECT_FILE_FOLLOWER_H

#include "event/reader.h"
#include "os/source.h"

struct file_follower {
    const struct source *file;
    struct source *part; /* of the file that is in memory */
    struct reader *reader;
    uint64_t number; /* of the reader's event, from 1 */
};

/* It reads up to the file's size, which the caller may raise. Always call file_follower_deinit. */
bool file_follower_init(struct file_follower *follower, const struct source *file,
                        struct read_options options, struct error *error);
void file_follower_deinit(struct file_follower *follower);
/* READ_WAIT at that size. */
enum read_status file_follower_next(struct file_follower *follower, struct error *error);

#endif
