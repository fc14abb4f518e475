/* The DLLs and symbol files under some folders, by file name, whatever its case. A zeroed index is empty. */
#ifndef JITSTACK_SYMBOLS_NAME_INDEX_H
#define JITSTACK_SYMBOLS_NAME_INDEX_H

#include "base/buffer.h"
#include "base/intern.h"
#include "os/folder.h"

struct indexed_path {
    const char *path; /* a file, or a symbol store's folder for that name */
    uint32_t next;    /* of the same name, or NO_ID */
    uint32_t last;    /* in the first of a name */
};

struct name_index {
    VECTOR(struct indexed_path) paths; /* in the order that they were found */
    struct id_map first_by_name;
    struct name_list programs; /* files that can be single-file programs, by their names and sizes */
    struct arena storage;
    size_t entries_seen;
    bool takes_other_names; /* all files and folders but those, since ELF files can have any name */
};

void name_index_deinit(struct name_index *index);
/* Whether files with this name's extension are indexed. */
bool is_symbol_file_name(const char *name);
/* Whether a file of that name and size can be a single-file program. */
bool may_be_bundle(const char *name, uint64_t size);
bool name_index_add(struct name_index *index, const char *path);
/* With its subfolders. */
bool name_index_add_folder(struct name_index *index, const char *folder);
/* Whether a folder had too many files to look at all. */
bool name_index_is_full(const struct name_index *index);
/* The first path with that file name, or NULL. */
const struct indexed_path *name_index_find(const struct name_index *index, const char *name);

static inline const struct indexed_path *name_index_next(const struct name_index *index,
                                                         const struct indexed_path *path)
{
    return path->next == NO_ID ? NULL : &index->paths.items[path->next];
}

#endif
