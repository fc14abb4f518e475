/* The system's calls on files. Paths are UTF-8. A function that fails leaves the cause in errno. */
#ifndef JITSTACK_OS_FILE_H
#define JITSTACK_OS_FILE_H

#include "base/buffer.h"

/* An open file is an int: a descriptor, or on Windows a handle, of which 32 bits count. */
enum {
    NO_FILE = -1
};

/* Tells whether two paths lead to one file. It is zero if unknown. */
struct file_identity {
    uint64_t device;
    uint64_t inode;
};

enum file_kind {
    FILE_KIND_REGULAR,
    FILE_KIND_FOLDER,
    FILE_KIND_TERMINAL,
    FILE_KIND_DEVICE,
    FILE_KIND_PIPE,
};

/* Who may use a file. It is zero if unknown, and on Windows. */
struct file_access {
    bool is_known;
    uint32_t mode;
    uint32_t owner;
    uint32_t group;
};

struct file_status {
    enum file_kind kind;
    uint64_t size;
    struct file_identity identity;
    struct file_access access;
    uint64_t modified; /* in the system's own unit; 0 if unknown */
};

/* For these two, "-" is standard input or output. The second is for what exists and is no regular file. */
int file_open_to_read(const char *path);
int file_open_stream(const char *path, bool waits); /* if not, EAGAIN says that a FIFO has no reader yet */
/* Fails with EEXIST if the name is taken. */
int file_create_new(const char *path);
/* A file in the folder of `path` that vanishes, even if this process is killed, unless it is given a name.
 * Not every system has them. */
int file_create_nameless(const char *path);
/* Fails with EEXIST if the name is taken. */
bool file_give_name(int file, const char *path);
/* It vanishes when it is closed. */
int file_create_temporary(const char *folder);
int file_duplicate(int file);
/* Accepts NO_FILE, and keeps errno. */
void file_close(int file);

bool file_get_status(int file, struct file_status *status);
/* Follows symbolic links. "-" is standard output. A terminal may pass for a device. */
bool path_get_status(const char *path, struct file_status *status);
/* Appends the absolute path without symbolic links. False if there is no such file. */
bool path_resolve(const char *path, struct buffer *out);
/* Replaces what is there. */
bool path_rename(const char *from, const char *to);
/* Fails with EEXIST if the name is taken. */
bool path_rename_to_new(const char *from, const char *to);

/* These two do what the file system allows. The first also passes on the owner and the group. */
void file_set_access(int file, struct file_access access);
/* Takes away the rights of the group and of others, as far as they could not read a file with `limit`. */
void file_limit_access(int file, struct file_access limit);

/* For a pipe or socket, in place of an offset. */
#define NO_OFFSET UINT64_MAX

/* Returns how many bytes came: 0 at the end, -1 on failure. */
int64_t file_read_some(int file, uint64_t offset, void *data, size_t size);
/* Writes all of them. */
bool file_write(int file, uint64_t offset, struct bytes bytes);
/* Waits that long at most for a pipe or socket, and returns how many bytes it takes without blocking.
 * SIZE_MAX where the system cannot tell. */
size_t file_await_room(int file, int milliseconds);
bool file_truncate(int file, uint64_t size);
/* Makes sure that a file of `size` can grow to `new_size`. Where a file system cannot, a write will tell. */
bool file_reserve(int file, uint64_t size, uint64_t new_size);
bool file_sync(int file);
/* Makes a new name last, as far as the system can. */
void path_sync_folder(const char *path);

#endif
