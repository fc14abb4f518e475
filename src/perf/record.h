/* The records of Linux's perf_event_open, as a ring buffer or a perf.data file has them. All are
 * little-endian. The names differ from those of <linux/perf_event.h>, so that a file can include both. */
#ifndef JITSTACK_PERF_RECORD_H
#define JITSTACK_PERF_RECORD_H

#include "base/cursor.h"

enum perf_kind {
    PERF_KIND_MMAP = 1,
    PERF_KIND_LOST = 2,
    PERF_KIND_COMM = 3,
    PERF_KIND_EXIT = 4,
    PERF_KIND_THROTTLE = 5,
    PERF_KIND_UNTHROTTLE = 6,
    PERF_KIND_FORK = 7,
    PERF_KIND_SAMPLE = 9,
    PERF_KIND_MMAP2 = 10,
    PERF_KIND_LOST_SAMPLES = 13,
    PERF_KIND_SWITCH = 14,
    PERF_KIND_SWITCH_CPU_WIDE = 15,
    PERF_KIND_FIRST_OF_TOOL = 64, /* this and those above are written by the perf program */
};

/* The bits of sample_type. */
enum {
    PERF_HAS_IP = 1 << 0,
    PERF_HAS_TID = 1 << 1,
    PERF_HAS_TIME = 1 << 2,
    PERF_HAS_ADDRESS = 1 << 3,
    PERF_HAS_COUNTS = 1 << 4,
    PERF_HAS_CHAIN = 1 << 5,
    PERF_HAS_ID = 1 << 6,
    PERF_HAS_CPU = 1 << 7,
    PERF_HAS_PERIOD = 1 << 8,
    PERF_HAS_STREAM_ID = 1 << 9,
    PERF_HAS_RAW = 1 << 10,
    PERF_HAS_BRANCHES = 1 << 11,
    PERF_HAS_REGISTERS = 1 << 12,
    PERF_HAS_STACK = 1 << 13,
    PERF_HAS_IDENTIFIER = 1 << 16,
};

/* Whose code a sample or a mapping is of. */
enum perf_mode {
    PERF_MODE_UNKNOWN,
    PERF_MODE_KERNEL,
    PERF_MODE_USER,
    PERF_MODE_HYPERVISOR,
    PERF_MODE_GUEST_KERNEL,
    PERF_MODE_GUEST_USER,
};

enum {
    PERF_RECORD_HEADER_SIZE = 8,
    PERF_MAX_RECORD_SIZE = UINT16_MAX,
};

/* The members of perf_event_attr that decide which fields a record has. */
struct perf_layout {
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t sample_regs_user;
    bool sample_id_all;
};

struct perf_sample {
    uint64_t ip;
    uint64_t period;
    /* 64-bit addresses, leaf first, without the marks that part them. */
    struct bytes kernel_chain;
    struct bytes user_chain;
    struct bytes counts; /* as read_format lays them out */
    struct bytes
        registers;      /* of user code: 64 bits for each bit of sample_regs_user; none in a kernel thread */
    bool is_32_bit;     /* by the registers */
    struct bytes stack; /* from the stack pointer up, as far as the kernel could copy it */
};

struct perf_mapping {
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint32_t device_major; /* these three are 0 if it has a build id, and in the older kind of record */
    uint32_t device_minor;
    uint64_t inode;
    struct bytes build_id;
    bool is_executable;
    struct bytes path;
};

/* A view of one record. What its kind or its layout lacks is zero, but pid, tid and cpu are NO_ID. */
struct perf_record {
    uint32_t kind; /* an enum perf_kind, or one that has only the common members */
    enum perf_mode mode;
    uint32_t pid; /* that it is about: of a fork, the child */
    uint32_t tid;
    uint32_t cpu;
    uint64_t time;
    uint64_t id; /* of the event that wrote it */
    union {
        struct perf_sample sample;
        struct perf_mapping mapping; /* MMAP and MMAP2 */
        struct {
            struct bytes name;
            bool is_exec;
        } comm;
        struct {
            uint32_t parent_pid;
            uint32_t parent_tid;
            bool is_synthetic; /* perf wrote it for a thread that was already there */
        } task;                /* FORK and EXIT */
        struct {
            bool is_out;
            bool is_preempted; /* it could have gone on running */
        } switched;            /* SWITCH and SWITCH_CPU_WIDE */
        uint64_t lost;         /* LOST and LOST_SAMPLES: how many */
    };
};

/* These two need PERF_RECORD_HEADER_SIZE bytes. The size includes the header. */
static inline uint32_t perf_record_kind(const uint8_t *header)
{
    return load_u32(header);
}

static inline size_t perf_record_size(const uint8_t *header)
{
    return load_u16(header + 6);
}

/* Parses one whole record of the kernel's, header included. False if it is too short for its fields. */
bool perf_record_parse(struct bytes bytes, const struct perf_layout *layout, struct perf_record *record);

/* The id of the event that wrote it, or 0. The events of one file or buffer all keep it in the same place, so
 * the layout of any of them will do. */
uint64_t perf_record_event_id(struct bytes bytes, const struct perf_layout *layout);

/* A register by its bit in sample_regs_user. False if the sample lacks it. */
bool perf_sample_register(const struct perf_sample *sample, const struct perf_layout *layout, unsigned bit,
                          uint64_t *value);

#endif
