/* A pass that gathers the addresses on stacks that no method event covers. It serves every process at once.
 */
#ifndef JITSTACK_SYMBOLS_UNNAMED_ADDRESSES_H
#define JITSTACK_SYMBOLS_UNNAMED_ADDRESSES_H

#include "evidence/evidence.h"

struct address_list {
    VECTOR(uint64_t) addresses; /* sorted and distinct */
};

/* A zeroed one has not made its pass yet. */
struct unnamed_addresses {
    struct process_addresses *by_process;
    size_t count;
    bool is_wanted; /* some work has stopped for lack of them */
};

/* Whether the addresses of the process's images have to be derived. Only such processes are served. The
 * kernel's records leave out the assemblies of a single-file program. */
static inline bool lacks_image_records(const struct process *process)
{
    return process->is_managed &&
           (!process->has_images || (process->is_single_file && !process->has_precompiled_images));
}

void unnamed_addresses_deinit(struct unnamed_addresses *unnamed);

bool unnamed_addresses_gather(struct unnamed_addresses *unnamed, const struct evidence *evidence,
                              struct error *error);

/* Hands over a process's lists, once. `returns` gets those of `all` that must follow a call. Before the pass,
 * it only sets `is_wanted` and returns false. */
bool unnamed_addresses_take(struct unnamed_addresses *unnamed, uint32_t process, struct address_list *all,
                            struct address_list *returns);

#endif
