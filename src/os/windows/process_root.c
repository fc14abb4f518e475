#include "os/process_root.h"

bool process_root_resolve(uint32_t pid, const char *path, struct buffer *way)
{
    (void)pid;
    (void)path;
    way->size = 0;
    return true;
}

bool process_has_own_files(uint32_t pid)
{
    (void)pid;
    return false;
}
