/* A pipe for a command's standard error, whose last bytes are kept in memory. It is emptied by a helper
 * process, or on Windows by a thread, so that the command never waits for this process. The helper stays
 * until the last writer has gone. */
#ifndef JITSTACK_OS_ERROR_TAP_H
#define JITSTACK_OS_ERROR_TAP_H

#include "base/buffer.h"

#include <stdatomic.h>

enum {
    ERROR_TAP_SIZE = 1 << 20
};

struct error_ring {
    _Atomic uint64_t written;
    atomic_bool is_reading;
    atomic_int users; /* Windows: the last one frees it */
    uint8_t bytes[ERROR_TAP_SIZE];
};

/* A zeroed one is not open. */
struct error_tap {
    struct error_ring *ring;
    int input; /* for the command to write to */
};

/* With `passes_on`, which Windows lacks, the bytes also go to this process's standard error. A failure leaves
 * the tap not open. */
void error_tap_open(struct error_tap *tap, bool passes_on);
/* Waits briefly until what has been written is in the ring. */
void error_tap_settle(const struct error_tap *tap);
void error_tap_close(struct error_tap *tap);

static inline uint64_t error_tap_size(const struct error_tap *tap)
{
    return tap->ring ? tap->ring->written : 0;
}

/* Appends the bytes between two offsets, which must be among the last ERROR_TAP_SIZE. */
static inline void error_tap_copy(const struct error_tap *tap, uint64_t from, uint64_t until,
                                  struct buffer *out)
{
    for (size_t size; from < until; from += size) {
        size = (size_t)min_u64(until - from, ERROR_TAP_SIZE - from % ERROR_TAP_SIZE);
        buffer_append(out, tap->ring->bytes + from % ERROR_TAP_SIZE, size);
    }
}

#endif
