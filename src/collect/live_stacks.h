/* Makes stacks of the kernel's samples while the target runs, so that no copy of its memory is kept. */
#ifndef JITSTACK_COLLECT_LIVE_STACKS_H
#define JITSTACK_COLLECT_LIVE_STACKS_H

#include "collect/native_code.h"
#include "os/perf_events.h"
#include "perf/record.h"

struct live_stack {
    struct bytes addresses; /* valid until the next stack is made */
    bool is_cut;
};

/* In the order of PERF_POINTER_REGISTERS. */
struct stack_pointers {
    uint64_t frame;
    uint64_t stack;
    uint64_t instruction;
};

/* Zero it and set the first member, and those of `code`. */
struct live_stacks {
    struct perf_events *events;
    struct native_code code;
    struct unwinder *unwinder;
    struct id_map leaves; /* the stub_kind of addresses outside the libraries */
    struct buffer addresses;
    struct buffer copy;
};

bool live_stacks_start(struct live_stacks *stacks, int64_t time);
void live_stacks_deinit(struct live_stacks *stacks);

/* Learns all that is mapped at this moment. */
bool live_stacks_read_mappings(struct live_stacks *stacks, int64_t time);
bool live_stacks_add_mapping(struct live_stacks *stacks, const struct perf_record *record);

bool live_stacks_of_sample(struct live_stacks *stacks, const struct perf_record *record, uint64_t registers,
                           struct live_stack *stack);
/* Reads the stack from the process, so it is right only if the thread has not run since it stopped there. */
bool live_stacks_of_blocked_thread(struct live_stacks *stacks, struct stack_pointers pointers, int64_t time,
                                   struct live_stack *stack);

#endif
