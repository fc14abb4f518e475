/* Runs DWARF's call frame instructions for one function, up to an address. */
#ifndef JITSTACK_UNWIND_FRAME_PROGRAM_H
#define JITSTACK_UNWIND_FRAME_PROGRAM_H

#include "base/cursor.h"
#include "unwind/frame_rule.h"

struct frame_program {
    uint64_t start; /* of the function */
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    struct bytes common_steps; /* from the CIE */
    struct bytes steps;
};

/* False if the steps are damaged. What is valid but has no formula is left unknown in the rule. */
bool frame_program_run(const struct frame_program *program, uint64_t address, struct frame_rule *rule);

int64_t read_signed_leb128(struct cursor *in);

#endif
