#include "collect/numbered_path.h"

#include "base/text.h"
#include "os/file.h"
#include "os/now.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_NAME_ATTEMPTS = 100000
};

void append_path_stem(struct buffer *out, const char *path)
{
    const char *name = path_base_name(path);
    const char *dot = strrchr(name, '.');
    buffer_append(out, path, dot && dot != name ? (size_t)(dot - path) : strlen(path));
}

void append_time_stamp(struct buffer *out)
{
    char stamp[32] = "";
    struct tm local;
    if (local_time_now(&local))
        strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", &local);
    buffer_format(out, "_%s", stamp);
}

static bool create_empty(const char *path)
{
    int file = file_create_new(path);
    file_close(file);
    return file != NO_FILE;
}

/* Without `from`, it creates the file. */
static bool take_first_free(const char *from, struct buffer *path, const char *stem, const char *extension)
{
    for (int attempt = 1; attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        path->size = 0;
        buffer_text(path, stem);
        if (attempt > 1)
            buffer_format(path, "_%d", attempt);
        buffer_format(path, ".%s", extension);
        const char *name = buffer_string(path);
        errno = ENOMEM;
        if (!path->failed && (from ? path_rename_to_new(from, name) : create_empty(name)))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

bool claim_numbered_path(struct buffer *path, const char *stem, const char *extension)
{
    return take_first_free(NULL, path, stem, extension);
}

bool rename_to_numbered_path(const char *from, struct buffer *path, const char *stem, const char *extension)
{
    return take_first_free(from, path, stem, extension);
}
