/* Follows the target's native libraries, and puts into the recording those that stacks pass through, with
 * their build ids and the names of the functions that are used. The events are those of `Universal.System`.
 */
#ifndef JITSTACK_COLLECT_NATIVE_CODE_H
#define JITSTACK_COLLECT_NATIVE_CODE_H

#include "base/id_map.h"
#include "collect/sampler_output.h"
#include "image/kernel_symbols.h"
#include "os/mappings.h"

enum code_kind {
    CODE_MANAGED,   /* and whatever else is in no library */
    CODE_NATIVEAOT, /* managed, but in a library */
    CODE_NATIVE,
    CODE_RUNTIME,
    CODE_COMPILER,
};

/* The addresses of frames that say what the runtime is doing. Linux maps nothing so low. */
enum {
    FRAME_OF_COLLECTING = 0x110,
    FRAME_OF_COMPILING = 0x120,
    FRAME_OF_STUB = 0x130,
    FRAME_OF_WRITE_BARRIER = 0x140,
};

/* Zero it and set the first two members. */
struct native_code {
    struct sampler_output *output;
    uint32_t pid;
    VECTOR(struct library) libraries;
    struct kernel_symbols *kernel;
    struct id_map kinds;          /* by address, of those whose name has been looked for */
    struct id_map written;        /* the symbols, by their start */
    struct id_map kernel_numbers; /* of its functions, by their start; from 1, in the order of use */
    uint64_t last_id;
    bool has_compiler_library; /* a self-contained single-file program has none */
};

/* Slow, so call it before sampling begins. */
bool native_code_start(struct native_code *code, int64_t time);
void native_code_deinit(struct native_code *code);

/* For each executable mapping. `path` gets where its file can be opened, if it is a library. */
bool native_code_map(struct native_code *code, const struct mapping *mapping, int64_t time,
                     struct buffer *path);
/* For an address inside an instruction. */
bool native_code_use(struct native_code *code, uint64_t address, int64_t time);
/* The same for the kernel's code. Where that lies is a secret of the machine, so the recording gets a made-up
 * address for each function. */
bool native_code_use_kernel(struct native_code *code, uint64_t address, int64_t time, uint64_t *substitute);
enum code_kind native_code_kind(const struct native_code *code, uint64_t address);

static inline bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}

#endif
