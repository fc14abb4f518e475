#include "os/process_root.h"

bool process_root_resolve(uint32_t pid, const char *path, struct buffer *way)
{
    (void)pid;
    (void)path;
    way->size = 0;
    return true;
}
