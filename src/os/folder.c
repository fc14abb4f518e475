#include "os/folder.h"

#include "base/text.h"
#include "os/file.h"
#include "os/places.h"
#include "os/system.h"

#include <errno.h>
#include <string.h>

void name_list_deinit(struct name_list *list)
{
    vector_free(&list->names);
    arena_deinit(&list->storage);
    *list = (struct name_list){0};
}

bool name_list_add(struct name_list *list, struct bytes name)
{
    const char *copy = arena_copy(&list->storage, name.data, name.size);
    return copy && vector_push(&list->names, copy);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool folder_list(const char *path, struct name_list *list)
{
    bool ok = folder_list_unsorted(path, list);
    vector_sort(&list->names, compare_names);
    return ok;
}

const char *temporary_folder(struct buffer *storage)
{
    if (!environment_value("TMPDIR", storage))
        append_usual_temporary_folder(storage);
    return buffer_string(storage);
}

bool folder_create_temporary(struct buffer *path, struct error *error)
{
    struct buffer storage = {0};
    const char *parent = temporary_folder(&storage);
    size_t start = path->size;
    buffer_format(path, "%s/jitstack-XXXXXX", parent);
    bool ok = !storage.failed && !path->failed &&
              (folder_create_unique((char *)path->data + start) ||
               error_from_errno(error, "create a temporary folder (set TMPDIR to choose where) in", parent));
    path->size = ok ? path->size : start;
    buffer_deinit(&storage);
    return ok;
}

bool folder_create_beside(const char *file, struct buffer *path, struct error *error)
{
    size_t start = path->size;
    buffer_format(path, "%.*s.jitstack-XXXXXX", (int)(path_base_name(file) - file), file);
    bool ok = !path->failed && (folder_create_unique((char *)path->data + start) ||
                                error_from_errno(error, "create a folder beside", file));
    path->size = ok ? path->size : start;
    return ok;
}

bool folder_create(const char *path, struct error *error)
{
    char *parent = strdup(path);
    if (!parent)
        return false;
    for (char *at = parent; *at; at++) {
        char separator = *at;
        if (!strchr(PATH_SEPARATORS, separator))
            continue;
        *at = 0;
        folder_create_one(parent);
        *at = separator;
    }
    free(parent);
    if (folder_create_one(path))
        return true;
    int cause = errno;
    bool exists = path_is_folder(path);
    errno = cause;
    return exists || error_from_errno(error, "create the folder", path);
}

/* To path_get_status, "-" is no name. */
static bool get_status(const char *path, struct file_status *status)
{
    return path_get_status(strcmp(path, "-") == 0 ? "./-" : path, status);
}

bool path_is_folder(const char *path)
{
    struct file_status status;
    return get_status(path, &status) && status.kind == FILE_KIND_FOLDER;
}

bool path_is_file(const char *path)
{
    struct file_status status;
    return get_status(path, &status) && status.kind == FILE_KIND_REGULAR;
}

bool path_exists(const char *path)
{
    struct file_status status;
    return get_status(path, &status);
}
