#include "collect/collection.h"

#include "base/text.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/now.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_NAME_ATTEMPTS = 1000
};

void collection_deinit(struct collection *collection)
{
    if (collection->has_claimed_path && !collection->has_written)
        path_remove(buffer_string(&collection->path));
    buffer_deinit(&collection->path);
    buffer_deinit(&collection->name);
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
    struct file_status status;
    if ((limits.seconds > 0 || limits.bytes > 0) && path &&
        (strcmp(path, "-") == 0 || (path_get_status(path, &status) && status.kind != FILE_KIND_REGULAR &&
                                    status.kind != FILE_KIND_FOLDER)))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "--keep-last and --max-size need a file, since a stream cannot take events back");
    return true;
}

static void claim_default_path(struct collection *collection, const char *extension)
{
    char stamp[32] = "";
    struct tm local;
    if (local_time_now(&local))
        strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", &local);
    const char *name = buffer_string(&collection->name);
    name += strspn(name, ".-");
    struct buffer *path = &collection->path;
    buffer_format(path, "%.100s_%s", *name ? name : "trace", stamp);
    for (char *at = (char *)buffer_string(path); (at = strpbrk(at, "\\/:*?\"<>|"));)
        *at = '_';
    size_t stem = path->size;
    for (int attempt = 1; attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        path->size = stem;
        if (attempt > 1)
            buffer_format(path, "_%d", attempt);
        buffer_format(path, ".%s", extension);
        int file = path->failed ? NO_FILE : file_create_new(buffer_string(path));
        collection->has_claimed_path = file != NO_FILE;
        file_close(file);
        if (file != NO_FILE || path->failed || errno != EEXIST) /* opening the output explains a failure */
            break;
    }
}

bool collection_set_path(struct collection *collection, const char *path, const char *extension)
{
    if (path)
        buffer_text(&collection->path, path);
    else
        claim_default_path(collection, extension);
    return !collection->path.failed;
}
