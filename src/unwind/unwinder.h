/* Turns a sample of a Linux thread into its stack: from the user registers, a copy of the stack and the
 * kernel's chain of frame pointers, to the return addresses. One unwinder serves one process, on one thread.
 *
 * Each address gets a rule that says where its frame ends: from .eh_frame in ELF files, and from reading the
 * instructions anywhere else (JIT code, ReadyToRun code, stubs). Where no rule is certain, the stack is cut.
 * Nothing but addresses of code leaves the unwinder. It holds 6 MiB at most, and 8 bytes for each function of
 * the libraries that stacks pass through. */
#ifndef JITSTACK_UNWIND_UNWINDER_H
#define JITSTACK_UNWIND_UNWINDER_H

#include "base/base.h"

enum {
    /* The sample_stack_user to ask for. The kernel's chain cannot replace the copy: it is lost whenever libc
     * or zlib uses the frame pointer for data, which is so in most blocking calls, and it ends at 127 frames.
     * So the copy should hold the whole stack. Managed frames take 50 to 200 bytes, and the host's frames
     * below Main a few KiB. The kernel copies only up to the stack's end, but each record takes this much of
     * the ring buffer, so 1,000 samples a second need 1 MiB for each 30 ms between two reads. */
    UNWIND_STACK_COPY_SIZE = 32 * 1024,
    UNWIND_MAX_FRAMES = 2048
};

enum unwind_machine {
    UNWIND_X86_64,
    UNWIND_ARM64, /* by frame pointers alone, so it needs no copy of the stack */
    UNWIND_OTHER_MACHINE
};

/* The sample_regs_user to ask for. Hand-written cryptography keeps its frame in any register. */
uint64_t unwind_register_mask(enum unwind_machine machine);

struct unwind_target {
    enum unwind_machine machine;
    /* Reads the process's code, and returns how many bytes it got. A read never crosses a 4 KiB boundary.
     * Leave it NULL if the process cannot be read at all (it is gone, or ptrace rules forbid it): code
     * outside ELF files is then crossed by frame pointers. */
    size_t (*read_memory)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
};

/* An executable mapping. */
struct unwind_mapping {
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    /* Where this process can open the mapped file, such as /proc/PID/root/usr/lib/libz.so.1. It is opened
     * when a stack first needs it. NULL for anonymous memory, a memfd, the vdso, and a file that is not the
     * one that was mapped. */
    const char *path;
};

/* If the frame pointer is not known, give any value that is below the stack. */
struct unwind_sample {
    uint64_t time_ns; /* on any clock; what was learned of JIT code is checked again as it passes */
    uint64_t
        register_mask; /* sample_regs_user; any mask with the instruction, stack and frame pointers does */
    struct bytes registers; /* as in the record, after the ABI word; empty if there are none */
    struct bytes stack;     /* the dyn_size bytes that the kernel could copy; may be empty */
    struct bytes chain;     /* the user part of the call chain (perf_sample.user_chain); may be empty */
};

enum unwind_outcome {
    UNWIND_WHOLE, /* every frame is there, up to the thread's first function */
    UNWIND_CUT,   /* the frames are true, but the outer ones are missing */
    /* Frame pointers were followed through code that could not be read, as far as they led. The caller of a
     * function without a frame is missing, and so may the outer frames be. */
    UNWIND_BY_FRAME_POINTERS
};

struct unwound_stack {
    /* User addresses only: the instruction pointer, then the return addresses. Valid until the next call. */
    const uint64_t *addresses;
    size_t count;
    enum unwind_outcome outcome;
};

struct unwinder;

/* NULL if memory ran out. */
struct unwinder *unwinder_create(const struct unwind_target *target);
void unwinder_destroy(struct unwinder *unwinder);

/* Replaces whatever was mapped there. After an exec, make a new unwinder. */
bool unwinder_add_mapping(struct unwinder *unwinder, const struct unwind_mapping *mapping);

/* Cannot fail: a lack of memory cuts the stack. */
struct unwound_stack unwinder_unwind(struct unwinder *unwinder, const struct unwind_sample *sample);

#endif
