/* The files of another process, which in a container are not those at the same paths here. */
#ifndef JITSTACK_OS_PROCESS_ROOT_H
#define JITSTACK_OS_PROCESS_ROOT_H

#include "base/buffer.h"

/* Replaces `way` by a path that leads from here to what `path` means to the process. Symbolic links are
 * followed as the process would follow them, so none leads out of its root. `way` is left empty if they go in
 * a circle, and on Windows. */
bool process_root_resolve(uint32_t pid, const char *path, struct buffer *way);
/* Whether it has another root, or has mapped a file that is not the one at that path here. */
bool process_has_own_files(uint32_t pid);

#endif
