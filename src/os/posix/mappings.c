#include "os/mappings.h"

#include "base/text.h"
#include "os/posix/posix.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH. False for memory that is no file's. */
static bool parse_line(char *line, struct mapping *mapping, bool takes_all)
{
    static const char nameless[] = "/memfd:";
    static const char deleted[] = " (deleted)";
    char *path = strchr(line, '/');
    /* A runtime has thousands of views of the nameless file that holds its JIT code. */
    bool is_of_file = path && strncmp(path, nameless, strlen(nameless)) != 0;
    if (!is_of_file && !takes_all)
        return false;
    if (!is_of_file)
        path = line + (path ? strlen(line) : strcspn(line, "["));
    if (text_ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = 0;
    char *at;
    *mapping = (struct mapping){.start = strtoull(line, &at, 16), .path = path};
    mapping->end = strtoull(at + 1, &at, 16);
    if (path - at < (ptrdiff_t)sizeof " r-xp")
        return false;
    mapping->is_executable = at[3] == 'x';
    mapping->file_offset = strtoull(at + strlen(" r-xp"), &at, 16);
    mapping->inode = strtoull(at + 1 + strcspn(at + 1, " "), NULL, 10);
    return true;
}

bool mappings_read(struct mappings *mappings, uint32_t pid)
{
    mappings->list.count = mappings->text.size = 0;
    read_process_file(pid, "maps", &mappings->text);
    buffer_fill(&mappings->text, 0, 1);
    if (mappings->text.failed)
        return false;
    for (char *line = (char *)mappings->text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        struct mapping mapping;
        *end = 0;
        if (parse_line(line, &mapping, mappings->takes_all) && !vector_push(&mappings->list, mapping))
            return false;
    }
    return true;
}

/* Overlays and subvolumes show one file with several devices, so only its inode is compared. */
static bool is_mapped_file(const struct file_status *status, const struct mapping *mapping)
{
    return status->kind == FILE_KIND_REGULAR && status->identity.inode == mapping->inode;
}

/* The process chooses what lies at the path, so a device or a pipe is never opened or waited for. */
static struct source *open_if_mapped(const char *path, const struct mapping *mapping)
{
    struct file_status status;
    if (!path_get_status(path, &status) || !is_mapped_file(&status, mapping))
        return NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0 || !file_get_status(file, &status) || !is_mapped_file(&status, mapping)) {
        file_close(file);
        return NULL;
    }
    struct source *source = source_create(file, mapping->path);
    if (source)
        source->size = status.size;
    return source;
}

struct source *mapping_open(const struct mapping *mapping, uint32_t pid)
{
    struct buffer in_its_root = {0};
    process_root_resolve_mapped(pid, mapping->path, &in_its_root);
    char link[80]; /* only root may follow it, but it leads even to a deleted file */
    snprintf(link, sizeof link, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end);
    /* In other mounts than ours, an equal inode at that path here would be chance. */
    const char *ways[] = {buffer_string(&in_its_root), process_shares_our_mounts(pid) ? mapping->path : "",
                          link};
    struct source *source = NULL;
    for (size_t i = 0; !source && i < COUNT_OF(ways); i++)
        source = open_if_mapped(ways[i], mapping);
    buffer_deinit(&in_its_root);
    return source;
}

struct source *process_memory_open(uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/mem", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct source *source = file < 0 ? NULL : source_create(file, path);
    if (source)
        source->size = INT64_MAX;
    return source;
}
