/* Keeps open the programs and DLLs whose code a container's process runs. They name the recording at its end,
 * when the container and its files may be gone. */
#ifndef JITSTACK_COLLECT_HELD_FILES_H
#define JITSTACK_COLLECT_HELD_FILES_H

#include "os/mappings.h"
#include "os/unpack.h"

/* Adds those that are new. */
bool held_files_update(struct source_list *held, const struct mappings *mappings, uint32_t pid);

#endif
