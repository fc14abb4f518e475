/* Finds the rule of a frame in x86-64 code that has no .eh_frame, by following its instructions.
 *
 * Whatever a function does, at its return the stack pointer is at the return address and the frame pointer is
 * the caller's. So following any path from an address to a return, and keeping account of those two
 * registers, gives the rule. That needs no knowledge of where the function begins, and is the same for a
 * body, a prolog, an epilog, a leaf without a frame, a funclet, a method that replaced another on the stack,
 * and a stub. Only where no path returns (a throw, an endless loop) is a prolog looked for, and it counts
 * only if its own paths lead to the address or around it. */
#ifndef JITSTACK_UNWIND_X64_FRAMES_H
#define JITSTACK_UNWIND_X64_FRAMES_H

#include "unwind/code_reader.h"
#include "unwind/frame_rule.h"

bool x64_find_rule(struct code_reader *code, uint64_t address, struct frame_rule *rule);

/* Whether the address is in the body of a function that begins by setting the frame pointer. Funclets and
 * methods that replaced another on the stack save it too, but point it elsewhere. */
bool x64_is_in_framed_function(struct code_reader *code, uint64_t address);

/* Older compilers leave epilogs out of .eh_frame. This replaces its rule if only pops lie before the return,
 * or if the frame that it speaks of is gone. */
void x64_mend_epilog_rule(struct code_reader *code, uint64_t address, struct frame_rule *rule);

/* NativeAOT describes no epilog at all, and many of its own end in a jump. This replaces its rule at a pop, a
 * jump or a return. */
void x64_mend_nativeaot_rule(struct code_reader *code, uint64_t address, struct frame_rule *rule);

#endif
