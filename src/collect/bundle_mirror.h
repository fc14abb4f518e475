/* The output of a recording of several processes. Each is recorded to a file of its own in a private folder,
 * and what those files gain is copied into one bundle, which can be read at every moment. */
#ifndef JITSTACK_COLLECT_BUNDLE_MIRROR_H
#define JITSTACK_COLLECT_BUNDLE_MIRROR_H

#include "collect/spool.h"
#include "os/bundle.h"
#include "os/helper.h"

struct mirrored_file {
    struct buffer path;
    struct source *open; /* as it was last seen, while it can change */
    uint32_t part;       /* 0 until it is in the bundle */
    uint64_t copied;
    double finished_at; /* 0 while it can change */
};

struct bundle_mirror {
    struct output output;
    struct file_identity identity; /* of the output, once it is in place */
    struct spool spool;            /* only for a stream */
    struct buffer folder;
    struct helper cleaner;
    VECTOR(struct mirrored_file *) files;
    uint32_t file_count; /* these two count all that there have been */
    uint32_t part_count;
    uint64_t dead_size;  /* of the parts that were replaced or dropped */
    uint64_t size_limit; /* at which they are cleared out at the latest, or 0 */
    double last_sync;
    bool is_in_place;
    bool has_failed; /* then the error says why, and the bundle ends with its last whole piece */
    struct error error;
    bool is_frozen; /* a rewrite has failed, so the files no longer match the bundle */
};

/* Creates no output yet. Always call bundle_mirror_deinit. */
bool bundle_mirror_init(struct bundle_mirror *mirror, const char *path, struct output_guard guard,
                        struct error *error);
void bundle_mirror_deinit(struct bundle_mirror *mirror);
/* Gives the path for another recorder, which may append to its file or rename a new one onto it. NULL when
 * out of memory. */
struct mirrored_file *bundle_mirror_add(struct bundle_mirror *mirror);
/* Call it about ten times a second. */
void bundle_mirror_update(struct bundle_mirror *mirror);
/* Copies the rest of a file whose recorder is done. Only one that `stays` may be used afterwards, and a
 * bundle from which files are dropped needs all to stay. */
void bundle_mirror_finish_file(struct bundle_mirror *mirror, struct mirrored_file *file, bool stays);
/* Takes a finished file out of the bundle, and frees it. */
void bundle_mirror_drop(struct bundle_mirror *mirror, struct mirrored_file *file);
/* Adds a piece to any bundle. `source` has its bytes at its offset. */
bool bundle_write_piece(struct output *output, struct bundle_piece piece, const struct source *source,
                        struct error *error);
/* Writes the end mark. A stream's spool may still have to be sent. */
void bundle_mirror_close(struct bundle_mirror *mirror);

#endif
