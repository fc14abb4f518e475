#include "os/file.h"

#include "base/text.h"
#include "os/folder.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    MAX_TRANSFER = 1 << 30,
    RANDOM_NAME_SIZE = 12,
};

static int open_standard(DWORD which)
{
    SetLastError(ERROR_INVALID_HANDLE);
    int file = file_of(GetStdHandle(which));
    return file == NO_FILE ? NO_FILE : file_duplicate(file);
}

int file_open_to_read(const char *path)
{
    /* The flag lets a folder be opened, so that it can be told from a file that is denied. */
    return strcmp(path, "-") == 0 ? open_standard(STD_INPUT_HANDLE)
                                  : open_path(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

int file_open_stream(const char *path, bool waits)
{
    (void)waits;
    struct file_status status;
    if (strcmp(path, "-") == 0)
        return open_standard(STD_OUTPUT_HANDLE);
    if (!path_get_status(path, &status) || status.kind != FILE_KIND_FOLDER)
        return open_path(path, GENERIC_WRITE, OPEN_EXISTING, 0);
    errno = EISDIR;
    return NO_FILE;
}

int file_create_new(const char *path)
{
    return open_path(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, 0);
}

static int create_with_random_name(struct bytes folder, const char *separator, DWORD flags)
{
    char name[RANDOM_NAME_SIZE + 1] = "";
    randomize(name, RANDOM_NAME_SIZE);
    struct buffer path = {0};
    buffer_format(&path, "%.*s%sjitstack-%s", (int)folder.size, (const char *)folder.data, separator, name);
    errno = ENOMEM;
    int file = path.failed ? NO_FILE
                           : open_path(buffer_string(&path), GENERIC_READ | GENERIC_WRITE | DELETE,
                                       CREATE_NEW, flags);
    buffer_deinit(&path);
    return file;
}

static bool set_doomed(int file, bool is_doomed)
{
    FILE_DISPOSITION_INFO disposition = {is_doomed};
    return succeeded(
        SetFileInformationByHandle(handle_of(file), FileDispositionInfo, &disposition, sizeof disposition));
}

/* It has a name, but is marked for deletion, which unlike FILE_FLAG_DELETE_ON_CLOSE can be taken back. */
int file_create_nameless(const char *path)
{
    struct bytes folder = {(const uint8_t *)path, (size_t)(path_base_name(path) - path)};
    int file = create_with_random_name(folder, "", 0);
    if (file != NO_FILE)
        set_doomed(file, true);
    return file;
}

static void append_without_prefix(struct buffer *out, const wchar_t *path)
{
    bool is_remote = wcsncmp(path, L"\\\\?\\UNC\\", 8) == 0;
    buffer_text(out, is_remote ? "\\" : "");
    append_narrow(out, path + (is_remote ? 7 : wcsncmp(path, L"\\\\?\\", 4) == 0 ? 4 : 0));
}

static bool rename_open_file(int file, const wchar_t *path)
{
    size_t path_size = path ? wcslen(path) * sizeof *path : 0;
    FILE_RENAME_INFO *request = path ? calloc(1, sizeof *request + path_size) : NULL;
    if (!request)
        return false;
    request->FileNameLength = (DWORD)path_size;
    memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), path, path_size + sizeof *path);
    bool ok = succeeded(SetFileInformationByHandle(handle_of(file), FileRenameInfo, request,
                                                   (DWORD)(sizeof *request + path_size)));
    free(request);
    return ok;
}

bool file_give_name(int file, const char *path)
{
    wchar_t *wide = wide_path(path);
    bool ok = succeeded(wide != NULL) && set_doomed(file, false) && rename_open_file(file, wide);
    int cause = errno;
    if (!ok)
        set_doomed(file, true);
    free(wide);
    errno = cause;
    return ok;
}

int file_create_temporary(const char *folder)
{
    return create_with_random_name(bytes_of(folder), "\\",
                                   FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
}

int file_duplicate(int file)
{
    HANDLE self = GetCurrentProcess();
    HANDLE copy = NULL;
    SetLastError(ERROR_INVALID_HANDLE);
    if (file != NO_FILE) /* which as a handle is this process */
        DuplicateHandle(self, handle_of(file), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return file_of(copy);
}

void file_close(int file)
{
    if (file != NO_FILE)
        CloseHandle(handle_of(file));
}

bool file_get_status(int file, struct file_status *status)
{
    DWORD type = GetFileType(handle_of(file));
    DWORD mode;
    *status = (struct file_status){.kind = FILE_KIND_PIPE};
    if (type == FILE_TYPE_CHAR)
        status->kind = GetConsoleMode(handle_of(file), &mode) ? FILE_KIND_TERMINAL : FILE_KIND_DEVICE;
    if (type != FILE_TYPE_DISK)
        return succeeded(type != FILE_TYPE_UNKNOWN);
    /* Not every file has an identity. */
    BY_HANDLE_FILE_INFORMATION found;
    if (!GetFileInformationByHandle(handle_of(file), &found))
        found = (BY_HANDLE_FILE_INFORMATION){0};
    bool is_folder = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    LARGE_INTEGER size = {.QuadPart = 0};
    if (!is_folder && !succeeded(GetFileSizeEx(handle_of(file), &size)))
        return false;
    *status = (struct file_status){
        .kind = is_folder ? FILE_KIND_FOLDER : FILE_KIND_REGULAR,
        .size = (uint64_t)size.QuadPart,
        .identity = {found.dwVolumeSerialNumber, (uint64_t)found.nFileIndexHigh << 32 | found.nFileIndexLow},
        .modified =
            (uint64_t)found.ftLastWriteTime.dwHighDateTime << 32 | found.ftLastWriteTime.dwLowDateTime,
    };
    return true;
}

static int open_to_inspect(const char *path)
{
    return open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

bool path_get_status(const char *path, struct file_status *status)
{
    *status = (struct file_status){.kind = FILE_KIND_PIPE};
    if (is_pipe_path(path)) /* to open it would use it up */
        return true;
    int file = strcmp(path, "-") == 0 ? open_standard(STD_OUTPUT_HANDLE) : open_to_inspect(path);
    bool ok = file != NO_FILE && file_get_status(file, status);
    file_close(file);
    return ok;
}

bool path_resolve(const char *path, struct buffer *out)
{
    int file = open_to_inspect(path);
    if (file == NO_FILE)
        return false;
    /* Not every file system can give the final path. */
    DWORD room = GetFinalPathNameByHandleW(handle_of(file), NULL, 0, 0);
    wchar_t *full = room > 0 ? calloc((size_t)room + 1, sizeof *full) : wide_path(path);
    if (full && room > 0)
        GetFinalPathNameByHandleW(handle_of(file), full, room + 1, 0);
    if (full)
        append_without_prefix(out, full);
    out->failed |= !full;
    free(full);
    file_close(file);
    return true;
}

static bool move(const char *from, const char *to, DWORD flags)
{
    wchar_t *wide_from = wide_path(from);
    wchar_t *wide_to = wide_from ? wide_path(to) : NULL;
    bool ok = succeeded(wide_to && MoveFileExW(wide_from, wide_to, flags | MOVEFILE_WRITE_THROUGH));
    wide_free(wide_from);
    wide_free(wide_to);
    return ok;
}

/* A file that is open cannot be replaced, but it can be moved, and deleted. */
static bool replace_open_file(const char *from, const char *to)
{
    struct buffer aside = {0};
    buffer_format(&aside, "%s.old", from);
    const char *old = buffer_string(&aside);
    bool is_aside = !aside.failed && move(to, old, 0);
    bool ok = is_aside && move(from, to, 0);
    if (ok)
        path_remove(old);
    else if (is_aside)
        move(old, to, 0);
    buffer_deinit(&aside);
    errno = EACCES;
    return ok;
}

bool path_rename(const char *from, const char *to)
{
    return move(from, to, MOVEFILE_REPLACE_EXISTING) || (errno == EACCES && replace_open_file(from, to));
}

bool path_rename_to_new(const char *from, const char *to)
{
    return move(from, to, 0);
}

/* Windows has no modes: a new file gets the permissions of its folder. */
void file_set_access(int file, struct file_access access)
{
    (void)file;
    (void)access;
}

void file_limit_access(int file, struct file_access limit)
{
    (void)file;
    (void)limit;
}

static OVERLAPPED position_at(uint64_t offset)
{
    OVERLAPPED position = {0};
    position.Offset = (DWORD)offset;
    position.OffsetHigh = (DWORD)(offset >> 32);
    return position;
}

int64_t file_read_some(int file, uint64_t offset, void *data, size_t size)
{
    DWORD got = 0;
    BOOL ok;
    do { /* on a pipe, no bytes are an empty write and not the end */
        OVERLAPPED position = position_at(offset == NO_OFFSET ? 0 : offset);
        ok = ReadFile(handle_of(file), data, (DWORD)min_u64(size, MAX_TRANSFER), &got, &position) ||
             (GetLastError() == ERROR_IO_PENDING &&
              GetOverlappedResult(handle_of(file), &position, &got, TRUE));
    } while (ok && got == 0 && size > 0 && offset == NO_OFFSET);
    if (succeeded(ok) || GetLastError() == ERROR_MORE_DATA)
        return got;
    return errno == EPIPE || GetLastError() == ERROR_HANDLE_EOF ? 0 : -1;
}

bool file_write(int file, uint64_t offset, struct bytes bytes)
{
    DWORD written;
    for (size_t done = 0; done < bytes.size; done += written) {
        OVERLAPPED position = position_at(offset + done);
        if (!succeeded(WriteFile(handle_of(file), bytes.data + done,
                                 (DWORD)min_u64(bytes.size - done, MAX_TRANSFER), &written,
                                 offset == NO_OFFSET ? NULL : &position)))
            return false;
    }
    return true;
}

size_t file_await_room(int file, int milliseconds)
{
    (void)file;
    (void)milliseconds;
    return SIZE_MAX;
}

bool file_truncate(int file, uint64_t size)
{
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
    return succeeded(SetFileInformationByHandle(handle_of(file), FileEndOfFileInfo, &end, sizeof end));
}

bool file_reserve(int file, uint64_t size, uint64_t new_size)
{
    FILE_ALLOCATION_INFO room = {.AllocationSize.QuadPart = (LONGLONG)max_u64(size, new_size)};
    return succeeded(SetFileInformationByHandle(handle_of(file), FileAllocationInfo, &room, sizeof room)) ||
           errno != ENOSPC;
}

bool file_sync(int file)
{
    return succeeded(FlushFileBuffers(handle_of(file)));
}

void path_sync_folder(const char *path)
{
    (void)path; /* path_rename has written through */
}
