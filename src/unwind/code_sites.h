/* What is known of each address that x86-64 stacks pass through, kept so that it is worked out once. */
#ifndef JITSTACK_UNWIND_CODE_SITES_H
#define JITSTACK_UNWIND_CODE_SITES_H

#include "base/id_map.h"
#include "unwind/mapped_code.h"

struct code_site {
    uint64_t address;
    uint64_t checked_ns;
    uint64_t fingerprint; /* of the code around it */
    uint64_t only_caller; /* of a function by which libc starts threads, once a whole stack has shown it */
    struct frame_rule rule;
    bool is_stale;
    bool is_in_elf;
    bool is_plausible; /* false for a return address that follows no call, or is not in code */
    bool is_assumed;   /* the code could not be read, so the rule is that of a frame pointer */
    bool is_chain_known;
    bool is_in_chain;
};

struct code_sites {
    struct code_reader reader;
    struct mapped_code mapped;
    VECTOR(struct code_site) known;
    struct id_map indexes;
    uint64_t now_ns;
};

void code_sites_deinit(struct code_sites *sites);
bool code_sites_add_mapping(struct code_sites *sites, const struct unwind_mapping *mapping);
void code_sites_begin_sample(struct code_sites *sites, uint64_t time_ns);

/* Valid until the next call. NULL for what cannot be a user address, and if memory ran out. */
struct code_site *code_sites_get(struct code_sites *sites, uint64_t address, bool is_return_address);

/* Whether the frame pointer points just below this frame's return address, so that the kernel's chain has it.
 */
bool code_sites_is_in_chain(struct code_sites *sites, struct code_site *site);

/* Takes note of how a whole stack begins. */
void code_sites_learn_start(struct code_sites *sites, const uint64_t *addresses, size_t count);

#endif
