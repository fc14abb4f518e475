/* The payloads of Windows kernel events, in all their versions. Each decoder returns false for a short one.
 */
#ifndef JITSTACK_DECODE_KERNEL_EVENTS_H
#define JITSTACK_DECODE_KERNEL_EVENTS_H

#include "event/event.h"

/* Opcodes of process, thread and image events. */
enum {
    KERNEL_START = 1,
    KERNEL_END = 2,
    KERNEL_RUNDOWN_START = 3,
    KERNEL_RUNDOWN_END = 4,
    KERNEL_IMAGE_LOAD = 10,
    KERNEL_CONTEXT_SWITCH = 36,
    KERNEL_PROCESS_DEFUNCT = 39,
    KERNEL_THREAD_SET_NAME = 72,
};

enum {
    PERF_SET_INTERVAL = 72,
    PERF_COLLECTION_START = 73,
    PERF_COLLECTION_END = 74,
};

enum {
    STACK_WALK = 32,
    STACK_KEY_EVICTED = 35,
    STACK_KEY_RUNDOWN = 36,
    STACK_KERNEL_KEY = 37,
    STACK_USER_KEY = 38,
};

/* Opcodes of the records that merging adds. */
enum {
    IMAGE_ID_BASICS = 0,
    IMAGE_ID_PDB = 36,
    IMAGE_ID_IL_PDB = 37,
    SYSTEM_INFO_VOLUME = 35,
};

/* Carries the user half of stacks that came as extended data. */
enum {
    EVENT_TRACING_USER_STACK = 18
};

struct kernel_process {
    uint64_t key;
    uint32_t pid;
    uint32_t parent_pid;
    bool has_exit_code;
    int32_t exit_code;
    struct bytes image_name;   /* 8-bit */
    struct bytes command_line; /* UTF-16 */
};

struct kernel_thread {
    uint32_t pid;
    uint32_t tid;
    struct bytes name; /* UTF-16; empty if it has none */
};

struct kernel_image {
    uint64_t base;
    uint64_t size;
    uint32_t pid;
    uint32_t checksum;
    uint32_t timestamp;
    struct bytes path; /* UTF-16 */
};

struct image_identity {
    uint64_t base;
    uint32_t pid;
    uint64_t size; /* either these two are set, or the rest */
    uint32_t timestamp;
    struct bytes pdb_guid;
    uint32_t pdb_age;
    struct bytes pdb_name; /* 8-bit */
};

struct kernel_sample {
    uint64_t address;
    uint32_t tid;
    uint32_t count;
};

/* A stack, or a reference to a cached one. */
struct kernel_stack {
    int64_t owner_time; /* the file time of the event that it belongs to */
    uint32_t pid;
    uint32_t tid;
    uint64_t key;
    struct raw_stack frames;
};

/* These six also return false for an event of another kind. */
bool decode_kernel_process(const struct event *event, struct kernel_process *process);
bool decode_kernel_thread(const struct event *event, struct kernel_thread *thread);
bool decode_thread_naming(const struct event *event, struct kernel_thread *thread);
bool decode_kernel_image(const struct event *event, struct kernel_image *image);
bool decode_image_identity(const struct event *event, struct image_identity *identity);
bool decode_kernel_sample(const struct event *event, struct kernel_sample *sample);

/* For any event of the stack provider. A key's definition has only `key` and `frames`. */
bool decode_kernel_stack(const struct event *event, struct kernel_stack *stack);

/* The time between samples that the event announces, or 0. */
uint64_t decode_sample_interval_ns(const struct event *event);

/* These copy the time of the event that they describe, and must not take its stack. */
static inline bool describes_other_event(const struct event_type *type)
{
    return type->provider == PROVIDER_IMAGE_ID || type->provider == PROVIDER_SYSTEM_INFO;
}

/* It is nothing but the user half of other events' stacks. */
static inline bool is_user_stack_event(const struct event *event)
{
    return event->type->provider == PROVIDER_EVENT_TRACING && event->type->id == EVENT_TRACING_USER_STACK &&
           event->stack.count > 0;
}

static inline bool is_stack_key_reference(const struct event_type *type)
{
    return type->provider == PROVIDER_KERNEL_STACK &&
           (type->id == STACK_KERNEL_KEY || type->id == STACK_USER_KEY);
}

static inline bool is_stack_key_definition(const struct event_type *type)
{
    return type->provider == PROVIDER_KERNEL_STACK &&
           (type->id == STACK_KEY_EVICTED || type->id == STACK_KEY_RUNDOWN);
}

#endif
