/* A single-file program: a native host, the files of the program, and a manifest that lists them. */
#ifndef JITSTACK_IMAGE_BUNDLE_H
#define JITSTACK_IMAGE_BUNDLE_H

#include "base/arena.h"
#include "base/vector.h"
#include "os/source.h"

struct bundle_entry {
    uint64_t offset;
    uint64_t size;
    uint64_t stored_size;
    bool is_compressed;
    const char *path; /* relative, as the manifest has it; untrusted */
};

struct bundle {
    struct source *source;
    VECTOR(struct bundle_entry) entries;
    struct arena paths;
};

/* Takes over the source. Any other kind of file gives no entries and no error; a damaged manifest gives
 * both. Call bundle_deinit even after a failure. */
bool bundle_init(struct bundle *bundle, struct source *source, struct error *error);
void bundle_deinit(struct bundle *bundle);

/* The source is named as if the program were a folder. That of a file which is stored as it is has its place
 * in the program for its `start`. NULL on failure. */
struct source *bundle_open_entry(const struct bundle *bundle, const struct bundle_entry *entry,
                                 struct error *error);

/* Replaces the buffer's content with the first bytes of a compressed file, without unpacking the rest. They
 * are fewer than `size` if the file is shorter or damaged. */
bool bundle_unpack_start(const struct bundle *bundle, const struct bundle_entry *entry, uint32_t size,
                         struct buffer *out, struct error *error);

/* Whether some of its bytes lie, uncompressed, in that range of the program. */
static inline bool bundle_entry_is_stored_in(const struct bundle_entry *entry, uint64_t offset, uint64_t size)
{
    return !entry->is_compressed && (entry->offset - offset < size || offset - entry->offset < entry->size);
}

#endif
