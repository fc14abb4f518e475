/* Where the kernel sampler's events go, on the target's clock and under its own process id. */
#ifndef JITSTACK_COLLECT_SAMPLER_OUTPUT_H
#define JITSTACK_COLLECT_SAMPLER_OUTPUT_H

#include "event/event_queue.h"

struct sampler_output {
    struct event_queue *queue;
    uint32_t own_pid;
    int64_t clock_offset;
    struct buffer payload; /* of the next event */
};

/* Queues an event with the payload, which it empties. `time` is the kernel's. */
bool sampler_output_add(struct sampler_output *output, const struct event_type *type, int64_t time,
                        uint64_t tid, struct bytes stack);

#endif
