#include "symbols/name_index.h"

#include "base/text.h"
#include "os/file.h"

#include <string.h>

enum {
    MAX_DEPTH = 8,
    SMALLEST_HOST = 32 << 10,
    MAX_ENTRIES = 1000000,
};

void name_index_deinit(struct name_index *index)
{
    vector_free(&index->paths);
    id_map_deinit(&index->first_by_name);
    name_list_deinit(&index->programs);
    arena_deinit(&index->storage);
}

bool is_symbol_file_name(const char *name)
{
    static const char *const endings[] = {".dll", ".exe", ".pdb", ".r2rmap",
                                          ".sys", ".drv", ".ocx", ".winmd"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return false;
}

bool may_be_bundle(const char *name, uint64_t size)
{
    return size >= SMALLEST_HOST && !text_ends_with(name, ".so") &&
           (!is_symbol_file_name(name) || text_ends_with(name, ".exe"));
}

/* Two names with one key only cost a look at a file whose identity does not match. */
static uint64_t key_of(const char *name)
{
    uint64_t key = 0;
    for (; *name; name++)
        key = mix_bits(key + (uint64_t)fold_case((unsigned char)*name));
    return key;
}

bool name_index_add(struct name_index *index, const char *path)
{
    uint32_t id = (uint32_t)index->paths.count;
    struct indexed_path added = {arena_copy(&index->storage, path, strlen(path)), NO_ID, id};
    if (!added.path || !vector_push(&index->paths, added))
        return false;
    uint64_t key = key_of(path_base_name(path));
    uint32_t first = id_map_get(&index->first_by_name, key);
    if (first == NO_ID)
        return id_map_put(&index->first_by_name, key, id);
    struct indexed_path *paths = index->paths.items;
    paths[paths[first].last].next = id;
    paths[first].last = id;
    return true;
}

/* A folder that is named like a symbol file is a store's, and is listed only when that name is wanted. */
static bool add_folder(struct name_index *index, struct buffer *path, unsigned depth)
{
    struct name_list list = {0};
    size_t size = path->size;
    bool ok = !path->failed && folder_list(buffer_string(path), &list);
    for (size_t i = 0; ok && i < list.names.count && !name_index_is_full(index); i++) {
        index->entries_seen++;
        path->size = size;
        buffer_format(path, "/%s", list.names.items[i]);
        bool is_symbol_file = is_symbol_file_name(list.names.items[i]);
        if (is_symbol_file != index->takes_other_names)
            ok = !path->failed && name_index_add(index, buffer_string(path));
        struct file_status status;
        if (!ok || (is_symbol_file && !text_ends_with(list.names.items[i], ".exe")) ||
            !path_get_status(buffer_string(path), &status))
            continue;
        if (status.kind == FILE_KIND_FOLDER && !is_symbol_file && depth < MAX_DEPTH)
            ok = add_folder(index, path, depth + 1);
        else if (status.kind == FILE_KIND_REGULAR && may_be_bundle(list.names.items[i], status.size))
            ok = name_list_add(&index->programs, buffer_bytes(path));
    }
    name_list_deinit(&list);
    return ok && !path->failed;
}

bool name_index_add_folder(struct name_index *index, const char *folder)
{
    struct buffer path = {0};
    buffer_text(&path, folder);
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    bool ok = add_folder(index, &path, 0);
    buffer_deinit(&path);
    return ok;
}

bool name_index_is_full(const struct name_index *index)
{
    return index->entries_seen >= MAX_ENTRIES;
}

const struct indexed_path *name_index_find(const struct name_index *index, const char *name)
{
    uint32_t first = id_map_get(&index->first_by_name, key_of(name));
    return first == NO_ID ? NULL : &index->paths.items[first];
}
