#include "collect/collection.h"

#include "base/text.h"
#include "collect/numbered_path.h"
#include "os/folder.h"

#include <string.h>

void collection_deinit(struct collection *collection)
{
    if (collection->has_claimed_path && !collection->has_written)
        path_remove(buffer_string(&collection->path));
    buffer_deinit(&collection->path);
    buffer_deinit(&collection->name);
    buffer_deinit(&collection->exit_phrase);
    buffer_deinit(&collection->problems);
}

bool check_recording_path(const struct collection *collection, const char *path, struct error *error)
{
    static const char *const other_formats[] = {".etl", ".zip", ".gz", ".xz", ".7z"};
    for (size_t i = 0; path && i < COUNT_OF(other_formats); i++)
        if (text_ends_with(path, other_formats[i]))
            return error_set(error, ERROR_BAD_ARGUMENT,
                             "a recording is a .nettrace, not %s; `jitstack merge` zips one afterwards",
                             other_formats[i]);
    struct window_limits limits = collection->limits;
    if ((limits.seconds > 0 || limits.bytes > 0) && path && path_is_stream(path))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "--keep-last and --max-size need a file, since a stream cannot take events back");
    return true;
}

/* If that fails, opening the output explains it. */
static void claim_default_path(struct collection *collection, const char *extension)
{
    struct buffer stem = {0};
    const char *name = buffer_string(&collection->name);
    name += strspn(name, ".-");
    buffer_format(&stem, "%.100s", *name ? name : "trace");
    append_time_stamp(&stem);
    for (char *at = (char *)buffer_string(&stem); (at = strpbrk(at, "\\/:*?\"<>|"));)
        *at = '_';
    collection->path.failed |= stem.failed;
    collection->has_claimed_path = claim_numbered_path(
        &collection->path, collection->stem ? collection->stem : buffer_string(&stem), extension);
    buffer_deinit(&stem);
}

bool collection_set_path(struct collection *collection, const char *path, const char *extension)
{
    if (path)
        buffer_text(&collection->path, path);
    else
        claim_default_path(collection, extension);
    return !collection->path.failed;
}

bool path_is_stream(const char *path)
{
    return strcmp(path, "-") == 0 || (path_exists(path) && !path_is_file(path) && !path_is_folder(path));
}
