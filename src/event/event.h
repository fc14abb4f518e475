/* One event of any container. The view is borrowed from its reader and holds until the next read. */
#ifndef JITSTACK_EVENT_EVENT_H
#define JITSTACK_EVENT_EVENT_H

#include "base/cursor.h"
#include "event/provider.h"

/* Some headers name no process or thread. */
#define NO_PID UINT32_MAX
#define NO_TID UINT64_MAX
/* For threads whose process was named in a damaged part of the file. They can be of several processes. */
#define LOST_PID (NO_PID - 1)

/* Recorders keep a few hundred frames. Even a damaged ETL record has no room for this many. */
enum {
    MAX_STACK_FRAMES = 16384
};

enum {
    PERF_SAMPLE = 46 /* the opcode of the kernel's samples */
};

/* The versions of the runtime's sample event in which `collect` writes what the kernel's sampler saw. */
enum {
    KERNEL_SAMPLE_VERSION = 100,
    STACKED_SWITCH_VERSION = 101,
};

/* A sample of the runtime's sampler that `collect` wrote for several. After its type, two bytes count the
 * others. */
enum {
    FOLDED_SAMPLE_VERSION = 50,
    FOLDED_SAMPLE_SIZE = 6,
};

/* Code addresses, leaf first. */
struct raw_stack {
    const uint8_t *addresses;
    uint32_t count;
    uint32_t pointer_size;
    uint64_t serial; /* if not 0, stacks with the same serial are equal */
};

struct event_type {
    enum provider provider;
    uint32_t id; /* the opcode, for the kinds of ETW header that have no id */
    uint32_t version;
    uint32_t level;
    uint32_t opcode;
    uint32_t task; /* ETW only */
    uint64_t keywords;
    struct guid guid;          /* ETW only */
    const char *provider_name; /* nettrace only, like the name; UTF-8 */
    const char *name;
    struct bytes definition; /* the nettrace metadata record or TraceLogging schema, as the file has it */
    uint32_t format;         /* the version of the nettrace that the definition is from */
    bool lacks_version;      /* nettrace 6 only: the file states none */
    struct bytes traits;     /* ETW only: what the provider says of itself, starting with its name */
};

struct event {
    const struct event_type *type;
    int64_t time;      /* in ticks of the recording's clock */
    int64_t file_time; /* in ticks of its own file, which stack records refer to */
    uint64_t tid;
    uint32_t pid;
    uint32_t processor;
    uint32_t pointer_size; /* of the payload, which can differ from the file's */
    uint32_t file;         /* index in the recording */
    struct bytes payload;
    struct raw_stack stack;      /* the frames that came inside the event */
    struct bytes record;         /* ETL: the whole event as stored */
    const uint8_t *etw_activity; /* ETL: 16 bytes of the record or NULL, like the next */
    const uint8_t *etw_related_activity;
    const struct event_origin *origin; /* EventPipe: the rest of what is stored */
};

static inline void cursor_guid(struct cursor *in, struct guid *guid)
{
    struct bytes field = cursor_bytes(in, sizeof *guid);
    if (field.size)
        memcpy(guid, field.data, sizeof *guid);
}

static inline bool is_thread_sample(const struct event_type *type)
{
    return type->provider == PROVIDER_SAMPLE_PROFILER && type->id == 0 &&
           type->version < KERNEL_SAMPLE_VERSION;
}

/* Whether it is a kernel sample of thread 0, and not in a DPC or ISR, which can run on that thread. */
static inline bool is_idle_sample(const struct event *event)
{
    if (event->type->provider != PROVIDER_KERNEL_PERF || event->type->id != PERF_SAMPLE ||
        event->payload.size < event->pointer_size + 7)
        return false;
    const uint8_t *tid = event->payload.data + event->pointer_size; /* then a count, and flags */
    return load_u32(tid) == 0 && !(tid[6] & 3);
}

/* Only a pass that follows other kinds of event needs these. */
static inline bool is_bare_idle_sample(const struct event *event)
{
    return is_idle_sample(event) && event->stack.count == 0;
}

static inline uint64_t raw_stack_address(const struct raw_stack *stack, size_t index)
{
    const uint8_t *at = stack->addresses + index * stack->pointer_size;
    return stack->pointer_size == 4 ? load_u32(at) : load_u64(at);
}

static inline struct raw_stack raw_stack_over(struct bytes bytes, uint32_t pointer_size)
{
    return (struct raw_stack){bytes.data, (uint32_t)(pointer_size == 4 ? bytes.size / 4 : bytes.size / 8),
                              pointer_size, 0};
}

static inline struct bytes raw_stack_bytes(const struct raw_stack *stack)
{
    return (struct bytes){stack->addresses, (size_t)stack->count * stack->pointer_size};
}

#endif
