/* Takes files out of zip, 7z, tar, gzip, xz, zstd and .diagsession. Entry names only label messages; they
 * never become paths. */
#ifndef JITSTACK_OS_UNPACK_H
#define JITSTACK_OS_UNPACK_H

#include "base/vector.h"
#include "os/source.h"

enum {
    UNPACK_PEEK_SIZE = 512
};

struct source_list {
    VECTOR(struct source *) sources;
};

void source_list_deinit(struct source_list *list);

bool unpack_peek(const struct source *source, uint8_t storage[UNPACK_PEEK_SIZE], struct bytes *first_bytes,
                 struct error *error);
/* Whether a file with these first bytes is an archive or is compressed. */
bool unpack_recognizes(struct bytes first_bytes);

/* Something in an archive that is neither taken nor known to be unwanted. */
struct unpack_miss {
    enum {
        MISS_DAMAGED,
        MISS_UNSUPPORTED,
        MISS_TOO_DEEP,
    } kind;
    const struct source *archive;
    const char *entry_name; /* NULL for the rest of the archive */
    const char *reason;     /* printable */
};

struct unpack_job {
    bool (*is_wanted)(void *context, const char *entry_name, struct bytes first_bytes);
    /* Takes over a temporary copy of a wanted entry. */
    bool (*take)(void *context, const char *entry_name, struct source *content);
    /* If set, is told how many bytes of an archive have been read, and returns false to cancel. */
    bool (*progress)(void *context, const struct source *archive, uint64_t done);
    /* If set, returns false to fail the job. A taken entry's damage is in its is_partly_unpacked instead. */
    bool (*miss)(void *context, struct unpack_miss miss);
    void *context;
    struct error *error;
    bool accepts_damage; /* otherwise a damaged archive that gives nothing is an error */

    const struct source *outermost;
    uint64_t unpacked_size; /* at all levels together */
    size_t taken;
    bool is_damaged;         /* so entries may be missing */
    bool is_nested_too_deep; /* likewise */
};

/* Archives inside the archive are opened too. A damaged archive gives what can be read of it. One that
 * expands out of all proportion is refused. */
bool unpack_archive(struct unpack_job *job, const struct source *archive);

#endif
