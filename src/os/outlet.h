/* What it takes to pass a file's bytes on to a pipe or device without being held up by its reader. */
#ifndef JITSTACK_OS_OUTLET_H
#define JITSTACK_OS_OUTLET_H

#include "base/base.h"

/* Waits that long at most for room, and returns how many bytes were taken: -1, with errno, on failure. */
int64_t outlet_write_some(int stream, struct bytes bytes, int milliseconds);
/* The next write without an offset goes to this one. */
bool outlet_seek(int file, uint64_t offset);

#endif
