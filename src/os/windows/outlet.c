#include "os/outlet.h"

#include "os/file.h"
#include "os/windows/win32.h"

enum {
    SMALLEST_WRITE = 512
};

/* A pipe that does not wait can refuse all of a write that is larger than its room. */
static int64_t write_what_fits(HANDLE pipe, struct bytes bytes)
{
    for (DWORD size = (DWORD)bytes.size, written;; size /= 2) {
        if (!succeeded(WriteFile(pipe, bytes.data, size, &written, NULL)))
            return -1;
        if (written > 0 || size <= SMALLEST_WRITE)
            return written;
    }
}

int64_t outlet_write_some(int stream, struct bytes bytes, int milliseconds)
{
    HANDLE pipe = handle_of(stream);
    DWORD mode = PIPE_NOWAIT;
    if (GetFileType(pipe) != FILE_TYPE_PIPE || !SetNamedPipeHandleState(pipe, &mode, NULL, NULL))
        return file_write(stream, NO_OFFSET, bytes) ? (int64_t)bytes.size : -1;
    int64_t written = write_what_fits(pipe, bytes);
    if (written == 0 && milliseconds > 0) {
        Sleep((DWORD)milliseconds);
        written = write_what_fits(pipe, bytes);
    }
    mode = PIPE_WAIT; /* others may write to it too */
    SetNamedPipeHandleState(pipe, &mode, NULL, NULL);
    return written;
}

bool outlet_seek(int file, uint64_t offset)
{
    return succeeded(
        SetFilePointerEx(handle_of(file), (LARGE_INTEGER){.QuadPart = (LONGLONG)offset}, NULL, FILE_BEGIN));
}
