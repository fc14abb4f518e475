/* The events that the reader of perf.data makes of the kernel's records. Its CPU samples and context switches
 * are those of kernel_sampler_events.h. */
#ifndef JITSTACK_DECODE_PERF_EVENTS_H
#define JITSTACK_DECODE_PERF_EVENTS_H

#include "base/buffer.h"
#include "event/event.h"

/* Of executable memory. The kernel's have the process id 0. */
struct linux_mapping {
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint64_t inode;        /* 0 if unknown */
    struct bytes build_id; /* in hexadecimal; empty if unknown */
    struct bytes path;
};

/* Of LINUX_PERF_FORK and LINUX_PERF_NAME; each has only its own members. */
struct linux_task {
    uint32_t parent_pid;
    uint32_t parent_tid;
    struct bytes name;
    bool is_exec;
};

void encode_linux_mapping(const struct linux_mapping *mapping, struct buffer *out);
void encode_linux_fork(const struct linux_task *task, struct buffer *out);
void encode_linux_name(const struct linux_task *task, struct buffer *out);

/* These take what the encoders wrote. */
struct linux_mapping decode_linux_mapping(const struct event *event);
struct linux_task decode_linux_task(const struct event *event);

/* Whether it is a sample of something else than CPU time, such as page faults. */
static inline bool is_counter_sample(const struct event_type *type)
{
    return type->provider == PROVIDER_LINUX_PERF && type->id >= LINUX_PERF_FIRST_COUNTER;
}

/* How many of those it stands for. */
static inline uint64_t decode_counter_period(const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    return min_u64(cursor_u64(&in), UINT32_MAX);
}

#endif
