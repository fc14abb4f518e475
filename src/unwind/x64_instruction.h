/* Decodes an x86-64 instruction as far as unwinding needs: its size, where it leads, and what it does to the
 * stack and frame pointers. */
#ifndef JITSTACK_UNWIND_X64_INSTRUCTION_H
#define JITSTACK_UNWIND_X64_INSTRUCTION_H

#include "unwind/frame_rule.h"

enum {
    X64_LONGEST_INSTRUCTION = 15
};

enum x64_action {
    X64_STOP, /* a trap, or bytes that are not understood */
    X64_OTHER,
    X64_PUSH,  /* reg, which may be NO_REGISTER */
    X64_POP,   /* likewise */
    X64_SET,   /* reg = base + offset; with NO_REGISTER as the base, to something unknown */
    X64_LOAD,  /* reg = [base + offset] */
    X64_STORE, /* [base + offset] = reg */
    X64_LEAVE,
    X64_CALL,
    X64_RETURN,
    X64_JUMP,          /* by offset, from the next instruction */
    X64_BRANCH,        /* likewise, or not at all */
    X64_JUMP_OUT,      /* through a pointer, to another function */
    X64_JUMP_REGISTER, /* to another function, or to a case of a switch */
};

struct x64_instruction {
    enum x64_action action;
    uint8_t size;
    uint8_t reg;
    uint8_t base;
    int64_t offset;
};

struct x64_instruction x64_decode(struct bytes code);

/* Whether the last bytes can be read as a call. Other bytes pass now and then. */
bool x64_ends_with_call(struct bytes code);

#endif
