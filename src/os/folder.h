/* Folders, and the names in them. */
#ifndef JITSTACK_OS_FOLDER_H
#define JITSTACK_OS_FOLDER_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

/* A zeroed list is empty. */
struct name_list {
    VECTOR(const char *) names;
    struct arena storage;
};

void name_list_deinit(struct name_list *list);
bool name_list_add(struct name_list *list, struct bytes name);
/* Adds the names in the folder, sorted, without "." and "..". One that cannot be read counts as empty. */
bool folder_list(const char *path, struct name_list *list);
/* TMPDIR, or the system's usual one. The text is held by `storage`. */
const char *temporary_folder(struct buffer *storage);
/* Makes a folder there that only this user can enter, and appends its path. */
bool folder_create_temporary(struct buffer *path, struct error *error);
/* The same, but hidden, and in the folder of that file. */
bool folder_create_beside(const char *file, struct buffer *path, struct error *error);
/* With its parents. One that is there already is fine. */
bool folder_create(const char *path, struct error *error);
/* These three follow symbolic links. */
bool path_exists(const char *path);
bool path_is_folder(const char *path);
bool path_is_file(const char *path); /* a regular one */
/* A file or an empty folder, if it can. */
void path_remove(const char *path);

#endif
