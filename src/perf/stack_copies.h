/* Unwinds the copies of user stacks that `perf record --call-graph dwarf` takes. That needs the libraries
 * that the processes had, so a file is used only if its build id, or else its inode, is the recorded one. */
#ifndef JITSTACK_PERF_STACK_COPIES_H
#define JITSTACK_PERF_STACK_COPIES_H

#include "perf/header.h"

enum {
    KEPT_UNWINDERS = 32
};

struct kept_unwinder {
    struct unwinder *unwinder; /* NULL if the slot is free */
    uint32_t pid;
    uint64_t last_use;
};

/* Zero it and set the header. */
struct stack_copies {
    const struct perf_header *header;
    VECTOR(struct noted_mapping) mappings;
    struct id_map last_mapping_by_pid;
    struct intern files;
    VECTOR(uint8_t) file_states;
    struct buffer key;
    struct kept_unwinder kept[KEPT_UNWINDERS];
    uint64_t uses;
};

void stack_copies_deinit(struct stack_copies *copies);

/* Takes every record, in time order. */
bool stack_copies_notice(struct stack_copies *copies, const struct perf_record *record);

/* Appends the 64-bit addresses of the sample's user stack, leaf first. */
bool stack_copies_unwind(struct stack_copies *copies, const struct perf_record *record,
                         const struct perf_layout *layout, struct buffer *out, bool *is_cut);

#endif
