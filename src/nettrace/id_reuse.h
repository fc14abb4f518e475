/* In format 6 a sequence point may drop the kinds of event, whose ids then get new meanings. If that happened
 * in bytes that are lost, the old meanings would be wrong. But collect-linux defines them only once, and to
 * forget them would waste the rest of its file. The blocks that are left tell what the writer does. */
#ifndef JITSTACK_NETTRACE_ID_REUSE_H
#define JITSTACK_NETTRACE_ID_REUSE_H

#include "os/source.h"

/* Reads the file from its first block at `offset`. `*may_reuse` becomes false only if it has sequence points,
 * none of them drops the kinds of event, and none of those is redefined. */
bool find_id_reuse(const struct source *source, uint64_t offset, uint64_t data_end, bool *may_reuse,
                   struct error *error);

#endif
