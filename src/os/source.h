/* A file that can be read at any offset. Its size is fixed when it is opened, so every pass over a file
 * that is still growing sees the same bytes. Files are read, not mapped: memory stays flat, and a file that
 * shrinks gives an error instead of a signal. */
#ifndef JITSTACK_OS_SOURCE_H
#define JITSTACK_OS_SOURCE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "os/file.h"

struct source_extent {
    uint64_t offset;
    uint64_t offset_in_whole;
    uint64_t size;
};

struct source {
    int descriptor;
    char *name; /* for messages: "trace.etl" or "traces.zip:trace.etl" */
    uint64_t size;
    uint64_t start; /* in the file; 0 unless the source is a part of one */
    struct file_identity identity;
    struct file_access access;
    uint64_t modified;       /* as file_status had it at the opening; 0 for a temporary file */
    bool is_partly_unpacked; /* its archive ended early or failed a check */

    /* A live source is a pipe or socket, of which only a window is held. Its size is what has come so far. */
    bool is_live;
    bool is_growing;
    struct buffer window;

    /* A view is made of stretches of another source, in rising order, and has zeros between them. */
    const struct source *whole;
    VECTOR(struct source_extent) extents;
};

/* "-" is standard input. What cannot seek is first copied to a temporary file. */
struct source *source_open(const char *path, struct error *error);

/* The same, but that becomes a live source. */
struct source *source_open_live(const char *path, struct error *error);
/* These two take over the descriptor. */
struct source *source_create(int descriptor, const char *name);
struct source *source_create_live(int descriptor, const char *name);
/* Another source of the same file, which must not be live. */
struct source *source_duplicate(const struct source *source, struct error *error);
/* The same for a range that lies within the source. */
struct source *source_create_part(const struct source *source, uint64_t offset, uint64_t size,
                                  const char *name, struct error *error);
/* An empty view, whose extents and size the caller sets. */
struct source *source_create_view(const struct source *whole);
bool source_rename(struct source *source, const char *name);
/* Holds a copy of the bytes. */
struct source *source_create_in_memory(struct bytes bytes, const char *name);
/* Waits for more of a live source, and forgets what precedes `needed`. */
bool source_pull(struct source *source, uint64_t needed, struct error *error);
struct bytes source_window_from(const struct source *source, uint64_t offset);
/* Takes over a source, and if it is live and has forgotten nothing, gives a whole temporary copy instead. */
struct source *source_spool(struct source *source, struct error *error);
/* An empty, nameless file in the temporary folder, to be filled by source_append. */
struct source *source_create_temporary(const char *name, struct error *error);

void source_destroy(struct source *source);

bool source_append(struct source *source, const void *data, size_t size, struct error *error);

/* The range must lie within the source. */
bool source_read(const struct source *source, uint64_t offset, void *data, size_t size, struct error *error);

/* The offset after the last byte that is not zero. A power loss leaves zeros where data was not written. */
bool source_find_data_end(const struct source *source, uint64_t *end, struct error *error);

#endif
