/* What the files of this folder share. */
#ifndef JITSTACK_OS_POSIX_POSIX_H
#define JITSTACK_OS_POSIX_POSIX_H

#include "base/buffer.h"

#include <fcntl.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

/* Keeps a descriptor from the programs that this process starts. macOS cannot do so as it creates one. */
static inline int close_on_exec(int descriptor)
{
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return descriptor;
}

static inline void close_files_from(int first)
{
#ifdef __linux__
    closefrom(first);
#else
    for (long file = sysconf(_SC_OPEN_MAX); file >= first; file--)
        close((int)file);
#endif
}

/* Appends /proc/PID/NAME. False, with errno, if it cannot be read. */
bool read_process_file(uint32_t pid, const char *name, struct buffer *out);
/* The id that a process or thread has in its own namespace, from the text of its status file; or 0. */
uint32_t innermost_id(const char *status);
/* Like process_root_resolve, for a path from its list of mappings, which takes no notice of a chroot. */
bool process_root_resolve_mapped(uint32_t pid, const char *path, struct buffer *way);
bool process_shares_our_mounts(uint32_t pid);

#endif
