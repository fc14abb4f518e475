/* In format 6 a writer may give the id of a thread or a kind of event a new meaning. If it did so in bytes
 * that are lost, the old meaning would put later samples into another process. But most writers never do, and
 * to forget their definitions would waste the rest of the file. The blocks that are left tell which it is. */
#ifndef JITSTACK_NETTRACE_ID_REUSE_H
#define JITSTACK_NETTRACE_ID_REUSE_H

#include "os/source.h"

/* Reads the file from its first block at `offset`, and gives the SEQUENCE_POINT_DROPS flags of the tables
 * that it drops or redefines anywhere. */
bool find_id_reuse(const struct source *source, uint64_t offset, uint64_t data_end, uint32_t *flags,
                   struct error *error);

#endif
