/* Reads a jit-PID.dump file, in which a JIT compiler notes each piece of code with its time. */
#ifndef JITSTACK_PERF_JITDUMP_H
#define JITSTACK_PERF_JITDUMP_H

#include "os/source.h"

struct jitdump_code {
    uint64_t start;
    uint64_t size;
    uint64_t time;
    struct bytes name;
};

/* Zero it and set the first two members. */
struct jitdump {
    bool (*take)(void *context, const struct jitdump_code *code); /* false fails the reading */
    void *context;

    /* These are set before the first call. */
    uint32_t pid;
    bool is_monotonic; /* otherwise its times are cycles of the processor */

    bool is_cut; /* or damaged, at the offset */
    uint64_t cut_offset;
};

bool jitdump_recognizes(struct bytes first_bytes);
bool jitdump_read(struct jitdump *dump, const struct source *source, struct error *error);

#endif
