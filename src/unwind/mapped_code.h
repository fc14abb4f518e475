/* A process's executable mappings, and the .eh_frame of those that have one. A zeroed list is empty. */
#ifndef JITSTACK_UNWIND_MAPPED_CODE_H
#define JITSTACK_UNWIND_MAPPED_CODE_H

#include "unwind/code_reader.h"
#include "unwind/eh_frame.h"

struct code_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    char *path;
    bool was_opened;
    bool is_elf; /* known once it was opened */
    struct eh_frame *frames;
};

struct mapped_code {
    VECTOR(struct code_mapping) mappings; /* sorted, and without overlaps */
};

void mapped_code_deinit(struct mapped_code *code);
bool mapped_code_add(struct mapped_code *code, const struct unwind_mapping *mapping);

/* NULL if there is none. Valid until the next addition. */
struct code_mapping *mapped_code_at(const struct mapped_code *code, uint64_t address);

/* Opens the mapping's file at the first call. */
bool code_mapping_find_rule(struct code_mapping *mapping, struct code_reader *reader, uint64_t address,
                            struct frame_rule *rule);

#endif
