/* Walks an x86-64 stack: by rules as far as its copy goes, and then along the kernel's chain. */
#ifndef JITSTACK_UNWIND_X64_WALK_H
#define JITSTACK_UNWIND_X64_WALK_H

#include "unwind/code_sites.h"

/* The bits of sample_regs_user for the general registers and the instruction pointer. */
#define X64_SAMPLED_REGISTERS UINT64_C(0xff01ff)

/* `addresses` has room for UNWIND_MAX_FRAMES. Gives no frame if the sample lacks the registers. */
struct unwound_stack x64_walk(struct code_sites *sites, const struct unwind_sample *sample,
                              uint64_t *addresses);

#endif
