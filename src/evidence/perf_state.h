/* What the first pass keeps of a perf.data file. `perf_processes.h` fills it. */
#ifndef JITSTACK_EVIDENCE_PERF_STATE_H
#define JITSTACK_EVIDENCE_PERF_STATE_H

#include "base/id_map.h"
#include "model/claim_map.h"

struct perf_mapping_record {
    int64_t time;
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    uint32_t pid;
    uint32_t path;     /* NO_ID for anonymous memory, and for none at all */
    uint32_t build_id; /* hexadecimal, in the timeline's strings like the path; or NO_ID */
    uint32_t previous; /* the record before it in its address space, or NO_ID */
    bool is_jit_memory;
};

struct perf_process {
    int64_t first_time;
    uint32_t pid;
    uint32_t name;
    uint32_t last_mapping;
    uint32_t threads;     /* that are known to be alive */
    bool is_named;        /* by more than its parent's name */
    bool shares_mappings; /* with its parent, since it has done nothing that needs a copy */
};

/* Anonymous executable memory that a process mapped at some time. */
struct jit_memory {
    struct place start;
    uint64_t end;
};

struct perf_state {
    VECTOR(struct perf_mapping_record) mappings;
    VECTOR(struct perf_process) processes;
    struct id_map process_by_pid;
    struct id_map name_by_thread;         /* of living threads: 0 for none, or its id in the strings plus 1 */
    VECTOR(struct jit_memory) jit_memory; /* by place; none overlaps another */
    bool has_fixed_addresses;             /* some process ran without their randomization */
};

static inline void perf_state_deinit(struct perf_state *state)
{
    vector_free(&state->mappings);
    vector_free(&state->processes);
    id_map_deinit(&state->process_by_pid);
    id_map_deinit(&state->name_by_thread);
    vector_free(&state->jit_memory);
}

#endif
