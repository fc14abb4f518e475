#include "os/file.h"

#include "os/posix/posix.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int file_open_to_read(const char *path)
{
    return strcmp(path, "-") == 0 ? file_duplicate(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
}

int file_open_stream(const char *path, bool waits)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return file_duplicate(STDOUT_FILENO);
    if (waits || stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC);
    int file = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (file >= 0)
        fcntl(file, F_SETFL, 0);
    else if (errno == ENXIO)
        errno = EAGAIN;
    return file;
}

int file_create_new(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int open_folder_of(const char *path, int flags)
{
    const char *slash = strrchr(path, '/');
    char *folder = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
    int descriptor = folder ? open(folder, flags | O_CLOEXEC, 0666) : NO_FILE;
    free(folder);
    return descriptor;
}

int file_create_nameless(const char *path)
{
#ifdef O_TMPFILE
    return access("/proc/self/fd", X_OK) == 0 ? open_folder_of(path, O_TMPFILE | O_RDWR) : NO_FILE;
#else
    (void)path;
    return NO_FILE;
#endif
}

bool file_give_name(int file, const char *path)
{
    char nameless[40];
    snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", file);
    return linkat(AT_FDCWD, nameless, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

int file_create_temporary(const char *folder)
{
    struct buffer path = {0};
    buffer_format(&path, "%s/jitstack-XXXXXX", folder);
    errno = ENOMEM;
    int file = path.failed ? NO_FILE : close_on_exec(mkstemp((char *)path.data));
    if (file >= 0)
        unlink((char *)path.data);
#ifdef __linux__ /* A container may have no /tmp, or a read-only one. A folder that the user chose must \
                    work. */
    else if ((errno == ENOENT || errno == EROFS) && !getenv("TMPDIR"))
        file = memfd_create("jitstack", MFD_CLOEXEC);
#endif
    buffer_deinit(&path);
    return file;
}

int file_duplicate(int file)
{
    return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

void file_close(int file)
{
    int cause = errno;
    if (file >= 0)
        close(file);
    errno = cause;
}

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

static struct file_status status_of(const struct stat *status)
{
    return (struct file_status){
        .kind = S_ISREG(status->st_mode)   ? FILE_KIND_REGULAR
                : S_ISDIR(status->st_mode) ? FILE_KIND_FOLDER
                : S_ISCHR(status->st_mode) ? FILE_KIND_DEVICE
                                           : FILE_KIND_PIPE,
        .size = (uint64_t)status->st_size,
        .identity = {(uint64_t)status->st_dev, status->st_ino},
        .access = {true, status->st_mode & 0777, status->st_uid, status->st_gid},
        .modified = (uint64_t)status->st_mtime * 1000000000 + (uint64_t)status->st_mtim.tv_nsec,
    };
}

bool file_get_status(int file, struct file_status *status)
{
    struct stat found;
    if (fstat(file, &found) != 0)
        return false;
    *status = status_of(&found);
    if (status->kind == FILE_KIND_DEVICE && isatty(file))
        status->kind = FILE_KIND_TERMINAL;
    return true;
}

bool path_get_status(const char *path, struct file_status *status)
{
    if (strcmp(path, "-") == 0)
        return file_get_status(STDOUT_FILENO, status);
    struct stat found;
    if (stat(path, &found) != 0)
        return false;
    *status = status_of(&found);
    return true;
}

bool path_resolve(const char *path, struct buffer *out)
{
    char *real = realpath(path, NULL);
    if (!real)
        return false;
    buffer_text(out, real);
    free(real);
    return true;
}

bool path_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool path_rename_to_new(const char *from, const char *to)
{
#ifdef RENAME_NOREPLACE
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
#endif
    if (link(from, to) == 0) {
        unlink(from);
        return true;
    }
    /* Some file systems can do neither. */
    struct stat found;
    if (lstat(to, &found) != 0)
        return path_rename(from, to);
    errno = EEXIST;
    return false;
}

void file_set_access(int file, struct file_access access)
{
    if (!access.is_known)
        return;
    bool has_group =
        fchown(file, access.owner, access.group) == 0 || fchown(file, (uid_t)-1, access.group) == 0;
    fchmod(file, (mode_t)access.mode);
    if (!has_group)
        file_limit_access(file, access);
}

void file_limit_access(int file, struct file_access limit)
{
    struct stat found;
    if (!limit.is_known || fstat(file, &found) != 0)
        return;
    bool group_reads = limit.mode & S_IRGRP;
    bool others_read = limit.mode & S_IROTH;
    if (found.st_gid != limit.group) /* then anybody can be in either class */
        group_reads = others_read = group_reads && others_read;
    mode_t denied = (group_reads ? 0 : S_IRWXG) | (others_read ? 0 : S_IRWXO);
    if (found.st_mode & denied)
        fchmod(file, found.st_mode & 0777 & ~denied);
}

int64_t file_read_some(int file, uint64_t offset, void *data, size_t size)
{
    ssize_t got;
    do
        got = offset == NO_OFFSET ? read(file, data, size) : pread(file, data, size, (off_t)offset);
    while (got < 0 && errno == EINTR);
    return got < 0 && errno == ECONNRESET ? 0 : got;
}

bool file_write(int file, uint64_t offset, struct bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = offset == NO_OFFSET
                              ? write(file, bytes.data + done, bytes.size - done)
                              : pwrite(file, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

size_t file_await_room(int file, int milliseconds)
{
    return poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, milliseconds) > 0 ? PIPE_BUF : 0;
}

bool file_truncate(int file, uint64_t size)
{
    return ftruncate(file, (off_t)size) == 0;
}

bool file_reserve(int file, uint64_t size, uint64_t new_size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && new_size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
#ifdef FALLOC_FL_KEEP_SIZE
    return fallocate(file, FALLOC_FL_KEEP_SIZE, (off_t)size, (off_t)(new_size - size)) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
#else
    (void)file;
    (void)size;
    return true;
#endif
}

bool file_sync(int file)
{
    return fsync(file) == 0;
}

void path_sync_folder(const char *path)
{
    int folder = open_folder_of(path, O_RDONLY);
    if (folder >= 0)
        fsync(folder);
    file_close(folder);
}
