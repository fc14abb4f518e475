/* The Linux kernel's sampler, on the threads of one process and those that they start. It runs on x86-64.
 *
 * Each processor has three ring buffers, so that what overflows first is what matters least. */
#ifndef JITSTACK_OS_PERF_EVENTS_H
#define JITSTACK_OS_PERF_EVENTS_H

#include "base/buffer.h"
#include "base/vector.h"

enum perf_ring_kind {
    RING_SWITCHES,    /* each switch, with the registers at a switch out; mappings; threads and their names */
    RING_SAMPLES,     /* CPU samples, with a copy of the stack */
    RING_WAIT_STACKS, /* a copy of the stack at a switch out; it is small, so a storm overflows it */
    RING_KIND_COUNT
};

/* The frame, stack and instruction pointers, in that order. */
enum {
    PERF_POINTER_REGISTERS = 7 << 6
};

struct perf_request {
    uint32_t pid;
    uint32_t interval_ns;
    uint32_t sparse_interval_ns; /* for perf_events_make_sparse, or 0 */
    uint64_t registers;          /* that come with a copy of the stack */
    uint32_t stack_size;
};

struct perf_ring {
    enum perf_ring_kind kind;
    uint64_t sample_type;
    uint64_t registers;
    int file;
    void *mapping; /* NULL for a processor that is offline */
    const uint8_t *data;
    size_t size;
    uint64_t head; /* as of perf_ring_refresh */
    uint64_t tail;
    struct buffer joined; /* a record that wraps around */
};

struct thread_ids {
    VECTOR(uint32_t) ids;
};

/* A zeroed one is closed. */
struct perf_events {
    VECTOR(struct perf_ring) rings;
    VECTOR(struct perf_file) files;
    bool can_be_sparse;
    int memory;            /* of the process, if there are rings; NO_FILE if it may not be read */
    int64_t own_offset;    /* what a time namespace adds to the kernel's clock: for this process, */
    int64_t target_offset; /* and for that one */
    int rest_ms;           /* how long the rings can wait between two reads */
};

/* NULL if it worked. Otherwise all is closed again, and the text says why, and what would help. It can raise
 * this process's limit of open files. */
const char *perf_events_open(struct perf_events *events, const struct perf_request *request);
/* What is lacking to sample any number of processes at once, or NULL. Each locks memory for its rings. */
const char *perf_events_refuse_many(void);
void perf_events_enable(const struct perf_events *events, bool is_on);
/* Changes to the other interval of CPU samples, if there is one. A sample's period tells which it had. */
void perf_events_make_sparse(const struct perf_events *events, bool is_sparse);
void perf_events_close(struct perf_events *events);
/* On the clock of the records. */
int64_t perf_events_now(const struct perf_events *events);
size_t perf_events_read_memory(const struct perf_events *events, uint64_t address, void *data, size_t size);

/* Gives the kernel back the room of the records that were taken, and learns of new ones. */
void perf_ring_refresh(struct perf_ring *ring);
/* The oldest record, or nothing. Adding its size to the tail takes it. */
struct bytes perf_ring_peek(struct perf_ring *ring);

struct thread_glance {
    bool exists;
    bool is_runnable;
    uint32_t own_tid; /* in the namespace of its process */
    char name[16];
};

/* Replaces the list. */
bool perf_list_threads(uint32_t pid, struct thread_ids *threads);
struct thread_glance perf_glance_at_thread(uint32_t pid, uint32_t tid);
/* False unless the thread is blocked and may be looked at. */
bool perf_find_blocked_thread(uint32_t pid, uint32_t tid, uint64_t *stack_pointer, uint64_t *instruction);

#endif
