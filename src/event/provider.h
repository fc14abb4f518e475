/* The event sources that jitstack understands, however a container spells them. */
#ifndef JITSTACK_EVENT_PROVIDER_H
#define JITSTACK_EVENT_PROVIDER_H

#include "base/base.h"

enum provider {
    PROVIDER_OTHER,
    PROVIDER_CLR,
    PROVIDER_CLR_RUNDOWN,
    PROVIDER_CLR_PRIVATE,
    PROVIDER_SAMPLE_PROFILER,
    PROVIDER_EVENTPIPE,
    PROVIDER_JITSTACK,
    PROVIDER_UNIVERSAL_SYSTEM,
    PROVIDER_UNIVERSAL_EVENTS,
    PROVIDER_EVENT_TRACING,
    PROVIDER_IMAGE_ID,
    PROVIDER_SYSTEM_INFO,
    PROVIDER_LOST_EVENTS,
    PROVIDER_KERNEL_TRACE,
    PROVIDER_KERNEL_DISK,
    PROVIDER_KERNEL_MEMORY,
    PROVIDER_KERNEL_PROCESS,
    PROVIDER_KERNEL_FILE,
    PROVIDER_KERNEL_THREAD,
    PROVIDER_KERNEL_TCP,
    PROVIDER_KERNEL_UDP,
    PROVIDER_KERNEL_REGISTRY,
    PROVIDER_KERNEL_CONFIG,
    PROVIDER_KERNEL_PERF,
    PROVIDER_KERNEL_IMAGE,
    PROVIDER_KERNEL_STACK,
    PROVIDER_LINUX_PERF,
    PROVIDER_COUNT
};

/* The events that are made of a perf.data file's records. */
enum {
    LINUX_PERF_MAPPING = 1,
    LINUX_PERF_NAME = 2, /* of a thread */
    LINUX_PERF_FORK = 3,
    LINUX_PERF_EXIT = 4,
    LINUX_PERF_IDLE = 5,            /* a sample of an idle processor */
    LINUX_PERF_FIRST_COUNTER = 100, /* then one for each event that perf was asked for */
};

/* The events that jitstack itself writes. */
enum {
    JITSTACK_GAPS = 1,         /* the file was made from one that lacked events, without a count of them */
    JITSTACK_IMAGE = 2,        /* where a ReadyToRun image is loaded */
    JITSTACK_TARGET = 3,       /* the name of the recorded process */
    JITSTACK_ENDING = 4,       /* how the recording ended */
    JITSTACK_THREAD = 5,       /* the name of one of its threads */
    JITSTACK_COVERAGE = 6,     /* for which time a merged file has JIT events */
    JITSTACK_THREAD_TIMES = 7, /* how long its threads ran and were ready */
    JITSTACK_SWITCH = 10,      /* a context switch on Linux */
    JITSTACK_LOSS = 11,        /* records of the Linux kernel that were lost */
    JITSTACK_RANGE = 12,       /* for which time a trimmed file has its context switches and awaits */
    JITSTACK_SILENCE = 13,     /* a rolling recording went on, though nothing happened */
    JITSTACK_EXIT = 20,        /* what ended the recorded process */
    JITSTACK_TRIGGER = 21,     /* why a window was saved */
};

/* In the byte order of trace files. */
struct guid {
    uint8_t bytes[16];
};

#define GUID_BYTE(value, index) ((uint8_t)((uint64_t)(value) >> (8 * (index))))

/* The five groups of a GUID as it is printed. */
#define GUID(a, b, c, d, e) \
    { \
        { \
            GUID_BYTE(a, 0), GUID_BYTE(a, 1), GUID_BYTE(a, 2), GUID_BYTE(a, 3), GUID_BYTE(b, 0), \
                GUID_BYTE(b, 1), GUID_BYTE(c, 0), GUID_BYTE(c, 1), GUID_BYTE(d, 1), GUID_BYTE(d, 0), \
                GUID_BYTE(e, 5), GUID_BYTE(e, 4), GUID_BYTE(e, 3), GUID_BYTE(e, 2), GUID_BYTE(e, 1), \
                GUID_BYTE(e, 0) \
        } \
    }

enum provider provider_from_guid(const struct guid *guid);
enum provider provider_from_name(const char *name);

/* NULL for PROVIDER_OTHER. */
const char *provider_name(enum provider provider);

static inline enum provider provider_from_kernel_group(uint8_t group)
{
    static const uint8_t by_group[UINT8_MAX + 1] = {
        [0x00] = PROVIDER_KERNEL_TRACE,   [0x01] = PROVIDER_KERNEL_DISK, [0x02] = PROVIDER_KERNEL_MEMORY,
        [0x03] = PROVIDER_KERNEL_PROCESS, [0x04] = PROVIDER_KERNEL_FILE, [0x05] = PROVIDER_KERNEL_THREAD,
        [0x06] = PROVIDER_KERNEL_TCP,     [0x08] = PROVIDER_KERNEL_UDP,  [0x09] = PROVIDER_KERNEL_REGISTRY,
        [0x0b] = PROVIDER_KERNEL_CONFIG,  [0x0f] = PROVIDER_KERNEL_PERF, [0x14] = PROVIDER_KERNEL_IMAGE,
        [0x18] = PROVIDER_KERNEL_STACK,
    };
    return (enum provider)by_group[group];
}

enum provider_family {
    FAMILY_OTHER,
    FAMILY_NAMED,   /* EventPipe knows it by its name */
    FAMILY_CLASSIC, /* ETW's, whose events have an opcode in place of an id, like the kernel's */
    FAMILY_KERNEL,
};

extern const struct provider_identity {
    const char *name;
    struct guid guid;
    enum provider_family family;
} known_providers[PROVIDER_COUNT];

static inline bool is_kernel_provider(enum provider provider)
{
    return known_providers[provider].family == FAMILY_KERNEL;
}

static inline bool has_classic_events(enum provider provider)
{
    return known_providers[provider].family == FAMILY_CLASSIC || is_kernel_provider(provider);
}

/* All zero for a provider that has none. */
static inline const struct guid *provider_guid(enum provider provider)
{
    return &known_providers[provider].guid;
}

#endif
