/* Tells whether a file is the very one that perf saw mapped, where the trace has only its inode. */
#ifndef JITSTACK_SYMBOLS_MAPPED_FILES_H
#define JITSTACK_SYMBOLS_MAPPED_FILES_H

#include "evidence/evidence.h"
#include "os/source.h"

bool is_mapped_file(const struct recording *recording, const struct image *mapping,
                    const struct source *file);

/* Gives a mapping without a build id that of the ELF file at its path, if that is the one. */
bool find_missing_build_id(struct evidence *evidence, uint32_t image);

#endif
