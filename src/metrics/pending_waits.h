/* Waits between two context switches, until all is known of them. A wait's stack comes after the switch that
 * ends it, its waker's stack can come later still, and a hard fault is reported once the thread runs again.
 */
#ifndef JITSTACK_METRICS_PENDING_WAITS_H
#define JITSTACK_METRICS_PENDING_WAITS_H

#include "metrics/state_stream.h"

struct pending_wait {
    struct state_span span; /* from switch to switch, with the ready time at its end */
    int64_t ready_at;       /* INT64_MAX if no event tells */
    int64_t transfer_end;   /* of the thread's last disk transfer that ended during it, or INT64_MIN */
    uint64_t file_key;
    uint32_t holders; /* its thread, and each event whose stack is to come */
    bool is_wanted;
};

/* A zeroed one is empty. */
struct pending_waits {
    VECTOR(struct pending_wait) waits;
    VECTOR(uint32_t) free_ids;
    struct buffer file_name;
};

void pending_waits_deinit(struct pending_waits *pending);

/* Gives its id, with one holder; NO_ID when out of memory. */
uint32_t pending_waits_open(struct pending_waits *pending, struct state_span span, bool is_wanted);

/* Once the last holder has let go, the wait goes to the stream as a blocked and a ready span. */
bool pending_waits_release(struct pending_waits *pending, struct state_stream *stream, uint32_t id);

#endif
