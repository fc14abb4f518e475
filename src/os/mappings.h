/* The files that another process has mapped. Only a system with /proc tells of them. */
#ifndef JITSTACK_OS_MAPPINGS_H
#define JITSTACK_OS_MAPPINGS_H

#include "base/vector.h"
#include "os/source.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    bool is_executable;
    const char *path; /* as it was when the file was mapped, if the file has been deleted since */
};

/* A zeroed one is empty. */
struct mappings {
    bool takes_all;              /* also code that is in no file, with an empty path or one like [vdso] */
    VECTOR(struct mapping) list; /* by rising address */
    struct buffer text;
};

/* Replaces the list. It is empty if the process has gone, or hides its memory. */
bool mappings_read(struct mappings *mappings, uint32_t pid);
/* The very file that is mapped, never another that has taken its name. NULL if it is out of reach. */
struct source *mapping_open(const struct mapping *mapping, uint32_t pid);
/* The memory of the process, with addresses for offsets. NULL if this one may not read it. */
struct source *process_memory_open(uint32_t pid);

static inline void mappings_deinit(struct mappings *mappings)
{
    vector_free(&mappings->list);
    buffer_deinit(&mappings->text);
}

#endif
