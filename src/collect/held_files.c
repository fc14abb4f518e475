#include "collect/held_files.h"

#include "base/text.h"

#include <string.h>

enum {
    MAX_HELD_FILES = 400 /* a process often may open no more than 1,024 */
};

static bool is_held(const struct source_list *held, const struct mapping *mapping)
{
    for (size_t i = 0; i < held->sources.count; i++)
        if (strcmp(held->sources.items[i]->name, mapping->path) == 0)
            return true;
    return false;
}

bool held_files_update(struct source_list *held, const struct mappings *mappings, uint32_t pid)
{
    for (const struct mapping *mapping = mappings->list.items;
         mapping < vector_end(&mappings->list) && held->sources.count < MAX_HELD_FILES; mapping++) {
        /* Native libraries are named while the recording runs. */
        if (!mapping->is_executable || strstr(path_base_name(mapping->path), ".so") || is_held(held, mapping))
            continue;
        struct source *source = mapping_open(mapping, pid);
        if (source && !vector_push(&held->sources, source)) {
            source_destroy(source);
            return false;
        }
    }
    return true;
}
