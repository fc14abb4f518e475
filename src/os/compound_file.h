/* Reads the streams of a compound file ([MS-CFB]), one after the other. Those under 4 KiB are stored in
 * another way, and are passed over: no trace is that small. */
#ifndef JITSTACK_OS_COMPOUND_FILE_H
#define JITSTACK_OS_COMPOUND_FILE_H

#include "base/vector.h"
#include "os/source.h"

struct sector_chain {
    uint32_t sector;
    uint32_t used; /* of its bytes */
    uint64_t left; /* of the chain's bytes */
};

struct compound_file {
    const struct source *source;
    uint32_t sector_size;
    VECTOR(uint32_t) next_sectors; /* an entry is struck out when it is followed, so no chain can circle */
    struct sector_chain directory;
    struct sector_chain stream;
    uint64_t bytes_read;
    bool is_directory_damaged;
};

bool compound_file_recognizes(struct bytes first_bytes);
/* Damage is no failure; it shows in the reading. Call compound_file_deinit also after a failure. */
bool compound_file_init(struct compound_file *file, const struct source *source);
void compound_file_deinit(struct compound_file *file);
/* False after the last. */
bool compound_file_next_stream(struct compound_file *file);
/* Fewer bytes than wanted mean the stream's end or, if some are still left in it, damage. */
size_t compound_file_read(struct compound_file *file, uint8_t *out, size_t wanted);

#endif
