#include "collect/sampler_output.h"

#include "event/origin.h"

/* The events are numbered as one thread's, which no real one can be taken for. */
static const struct event_origin origin = {.capture_thread = 0x6b65726e};

bool sampler_output_add(struct sampler_output *output, const struct event_type *type, int64_t time,
                        uint64_t tid, struct bytes stack)
{
    struct event event = {.type = type,
                          .time = time + output->clock_offset,
                          .file_time = time + output->clock_offset,
                          .tid = tid,
                          .pid = output->own_pid,
                          .pointer_size = sizeof(uint64_t),
                          .payload = buffer_bytes(&output->payload),
                          .stack = raw_stack_over(stack, sizeof(uint64_t)),
                          .origin = &origin};
    output->payload.size = 0;
    return !output->payload.failed && event_queue_push(output->queue, &event);
}
