#include "os/outlet.h"

#include "os/file.h"

#include <unistd.h>

int64_t outlet_write_some(int stream, struct bytes bytes, int milliseconds)
{
    size_t done = 0;
    for (size_t room; done < bytes.size && (room = file_await_room(stream, done ? 0 : milliseconds)) > 0;) {
        size_t size = (size_t)min_u64(room, bytes.size - done);
        if (!file_write(stream, NO_OFFSET, (struct bytes){bytes.data + done, size}))
            return -1;
        done += size;
    }
    return (int64_t)done;
}

bool outlet_seek(int file, uint64_t offset)
{
    return lseek(file, (off_t)offset, SEEK_SET) >= 0;
}
