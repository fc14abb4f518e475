#include "symbols/mapped_files.h"

#include "image/elf.h"
#include "os/places.h"

bool is_mapped_file(const struct recording *recording, const struct image *mapping, const struct source *file)
{
    /* A later build can write over the file, or get its inode once it is deleted. */
    for (size_t i = 0; i < recording->files.count; i++)
        if (recording->files.items[i].header.container == CONTAINER_PERF &&
            recording->files.items[i].source->modified <= file->modified)
            return false;
    return mapping->inode != 0 && mapping->inode == file->identity.inode;
}

bool find_missing_build_id(struct evidence *evidence, uint32_t image)
{
    struct image *mapping = &evidence->timeline->images.items[image];
    const char *path = timeline_string(evidence->timeline, mapping->path);
    if (mapping->inode == 0 || mapping->build_id || mapping->is_managed || !path_is_local(path))
        return true;
    struct error error = {0};
    struct elf *elf = elf_open(path, &error);
    if (!elf)
        return error.kind != ERROR_OUT_OF_MEMORY;
    struct buffer digits = {0};
    uint32_t id = NO_ID;
    if (is_mapped_file(evidence->recording, mapping, elf->source))
        build_id_format(&elf->build_id, &digits);
    bool ok = !digits.failed && evidence_keep_text(evidence, ENCODING_UTF8, buffer_bytes(&digits), &id);
    mapping->build_id = id == NO_ID ? NULL : timeline_string(evidence->timeline, id);
    buffer_deinit(&digits);
    elf_destroy(elf);
    return ok;
}
