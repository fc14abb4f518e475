#include "os/source.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "os/folder.h"

#include <stdlib.h>
#include <string.h>

enum {
    COPY_SIZE = 64 * 1024
};

struct source *source_create(int descriptor, const char *name)
{
    struct source *source = calloc(1, sizeof *source);
    char *name_copy = strdup(name);
    if (!source || !name_copy) {
        free(source);
        free(name_copy);
        file_close(descriptor);
        return NULL;
    }
    source->descriptor = descriptor;
    source->name = name_copy;
    return source;
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    file_close(source->descriptor);
    free(source->name);
    buffer_deinit(&source->window);
    vector_free(&source->extents);
    free(source);
}

struct source *source_create_temporary(const char *name, struct error *error)
{
    struct buffer storage = {0};
    const char *folder = temporary_folder(&storage);
    int descriptor = storage.failed ? NO_FILE : file_create_temporary(folder);
    if (descriptor < 0 && !storage.failed)
        error_from_errno(error, "create a temporary file (set TMPDIR to choose the folder) in", folder);
    buffer_deinit(&storage);
    return descriptor >= 0 ? source_create(descriptor, name) : NULL;
}

bool source_append(struct source *source, const void *data, size_t size, struct error *error)
{
    if (!file_write(source->descriptor, source->size, (struct bytes){data, size}))
        return error_from_errno(error, "write to the temporary folder (TMPDIR) a copy of", source->name);
    source->size += size;
    return true;
}

struct source *source_create_live(int descriptor, const char *name)
{
    struct source *source = source_create(descriptor, name);
    if (source)
        source->is_live = source->is_growing = true;
    return source;
}

struct source *source_create_part(const struct source *source, uint64_t offset, uint64_t size,
                                  const char *name, struct error *error)
{
    int descriptor = file_duplicate(source->descriptor);
    if (descriptor < 0) {
        error_from_errno(error, "open", source->name);
        return NULL;
    }
    struct source *part = source_create(descriptor, name);
    if (part) {
        part->start = source->start + offset;
        part->size = size;
    }
    return part;
}

struct source *source_duplicate(const struct source *source, struct error *error)
{
    return source_create_part(source, 0, source->size, source->name, error);
}

struct source *source_create_view(const struct source *whole)
{
    struct source *view = source_create(NO_FILE, whole->name);
    if (view)
        view->whole = whole;
    return view;
}

bool source_rename(struct source *source, const char *name)
{
    char *copy = strdup(name);
    if (!copy)
        return false;
    free(source->name);
    source->name = copy;
    return true;
}

struct source *source_create_in_memory(struct bytes bytes, const char *name)
{
    struct source *source = source_create(NO_FILE, name);
    if (!source)
        return NULL;
    source->is_live = true;
    source->size = bytes.size;
    buffer_append(&source->window, bytes.data, bytes.size);
    if (!source->window.failed)
        return source;
    source_destroy(source);
    return NULL;
}

struct bytes source_window_from(const struct source *source, uint64_t offset)
{
    struct cursor in = cursor_over(buffer_bytes(&source->window));
    cursor_skip(&in, offset - (source->size - source->window.size));
    return cursor_rest(&in);
}

bool source_pull(struct source *source, uint64_t needed, struct error *error)
{
    struct buffer *window = &source->window;
    struct bytes kept = source_window_from(source, needed);
    if (kept.size > 0 && kept.size < window->size)
        memmove(window->data, kept.data, kept.size);
    window->size = kept.size;
    uint8_t *room = buffer_extend(window, COPY_SIZE);
    if (!room)
        return false;
    int64_t got = file_read_some(source->descriptor, NO_OFFSET, room, COPY_SIZE);
    source->is_growing = got > 0;
    window->size = kept.size + (source->is_growing ? (size_t)got : 0);
    source->size += window->size - kept.size;
    return got >= 0 || error_from_errno(error, "read", source->name);
}

struct source *source_spool(struct source *source, struct error *error)
{
    if (!source || !source->is_live)
        return source;
    struct source *copy = source_create_temporary(source->name, error);
    bool ok = copy && source_append(copy, source->window.data, source->window.size, error);
    while (ok && source->is_growing)
        ok = source_pull(source, source->size, error) &&
             source_append(copy, source->window.data, source->window.size, error);
    source_destroy(source);
    if (ok)
        return copy;
    source_destroy(copy);
    return NULL;
}

struct source *source_open(const char *path, struct error *error)
{
    return source_spool(source_open_live(path, error), error);
}

struct source *source_open_live(const char *path, struct error *error)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    int descriptor = file_open_to_read(path);
    if (descriptor < 0) {
        error_from_errno(error, "open", name);
        return NULL;
    }
    struct source *source = source_create(descriptor, name);
    if (!source)
        return NULL;

    struct file_status status;
    if (!file_get_status(descriptor, &status)) {
        error_from_errno(error, "read", name);
    } else if (status.kind == FILE_KIND_REGULAR) {
        source->size = status.size;
        source->identity = status.identity;
        source->access = status.access;
        source->modified = status.modified;
        return source;
    } else if (status.kind == FILE_KIND_FOLDER) {
        error_set(error, ERROR_NOT_A_TRACE, "%s is a folder, not a file", printable(name).text);
    } else if (status.kind == FILE_KIND_TERMINAL) {
        error_set(error, ERROR_NOT_A_TRACE, "%s is a terminal, not a trace", printable(name).text);
    } else if (status.kind == FILE_KIND_DEVICE) { /* /dev/null, or a device that never ends */
        error_set(error, ERROR_NOT_A_TRACE, "%s is empty or a device, not a trace", printable(name).text);
    } else {
        source->is_live = source->is_growing = true;
        return source;
    }
    source_destroy(source);
    return NULL;
}

static bool read_view(const struct source *view, uint64_t offset, uint8_t *data, size_t size,
                      struct error *error)
{
    const struct source_extent *extents = view->extents.items;
    size_t next;
    COUNT_LEADING(next, view->extents.count, i, extents[i].offset + extents[i].size <= offset);
    if (size > 0)
        memset(data, 0, size);
    for (; size > 0 && next < view->extents.count && extents[next].offset < offset + size; next++) {
        uint64_t from = max_u64(offset, extents[next].offset);
        uint64_t until = min_u64(offset + size, extents[next].offset + extents[next].size);
        if (!source_read(view->whole, extents[next].offset_in_whole + (from - extents[next].offset),
                         data + (from - offset), (size_t)(until - from), error))
            return false;
    }
    return true;
}

bool source_read(const struct source *source, uint64_t offset, void *data, size_t size, struct error *error)
{
    if (source->whole)
        return read_view(source, offset, data, size, error);
    if (source->is_live) {
        struct bytes held = source_window_from(source, offset);
        if (size > 0 && size <= held.size)
            memcpy(data, held.data, size);
        return size <= held.size ||
               error_set(error, ERROR_IO, "%s cannot be read again", printable(source->name).text);
    }
    for (uint8_t *at = data; size > 0;) {
        int64_t got = file_read_some(source->descriptor, source->start + offset, at, size);
        if (got < 0)
            error_from_errno(error, "read", source->name);
        else if (got == 0)
            error_set(error, ERROR_IO, "%s became shorter while it was read", printable(source->name).text);
        if (got <= 0)
            return error_locate(error, source->name, offset);
        at += got;
        offset += (uint64_t)got;
        size -= (size_t)got;
    }
    return true;
}

bool source_find_data_end(const struct source *source, uint64_t *end, struct error *error)
{
    for (*end = source->size; *end > 0;) {
        uint8_t chunk[4096] = {0};
        size_t size = (size_t)min_u64(*end, sizeof chunk);
        if (!source_read(source, *end - size, chunk, size, error))
            return false;
        for (; size > 0; size--, --*end)
            if (chunk[size - 1] != 0)
                return true;
    }
    return true;
}
