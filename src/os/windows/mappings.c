#include "os/mappings.h"

bool mappings_read(struct mappings *mappings, uint32_t pid)
{
    (void)mappings;
    (void)pid;
    return true;
}

struct source *mapping_open(const struct mapping *mapping, uint32_t pid)
{
    (void)mapping;
    (void)pid;
    return NULL;
}

struct source *process_memory_open(uint32_t pid)
{
    (void)pid;
    return NULL;
}
