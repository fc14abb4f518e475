#include "unwind/unwinder.h"

#include "base/cursor.h"
#include "unwind/x64_walk.h"

struct unwinder {
    struct code_sites sites;
    uint64_t addresses[UNWIND_MAX_FRAMES];
};

uint64_t unwind_register_mask(enum unwind_machine machine)
{
    return machine == UNWIND_X86_64 ? X64_SAMPLED_REGISTERS : 0;
}

struct unwinder *unwinder_create(const struct unwind_target *target)
{
    struct unwinder *unwinder = allocate_zeroed(1, sizeof *unwinder);
    if (unwinder)
        unwinder->sites.reader.target = *target;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder)
        code_sites_deinit(&unwinder->sites);
    free(unwinder);
}

bool unwinder_add_mapping(struct unwinder *unwinder, const struct unwind_mapping *mapping)
{
    return code_sites_add_mapping(&unwinder->sites, mapping);
}

/* Where the frame pointer held data, the kernel read data: that must not pass for frames. */
static struct unwound_stack copy_chain(struct unwinder *unwinder, struct bytes chain)
{
    size_t count = 0;
    for (; count < min_u64(chain.size / 8, UNWIND_MAX_FRAMES); count++) {
        unwinder->addresses[count] = load_u64(chain.data + count * 8);
        if (count > 0 && !mapped_code_at(&unwinder->sites.mapped, unwinder->addresses[count] - 1))
            break;
    }
    return (struct unwound_stack){unwinder->addresses, count,
                                  count > 0 ? UNWIND_BY_FRAME_POINTERS : UNWIND_CUT};
}

struct unwound_stack unwinder_unwind(struct unwinder *unwinder, const struct unwind_sample *sample)
{
    if (unwinder->sites.reader.target.machine == UNWIND_X86_64) {
        struct unwound_stack stack = x64_walk(&unwinder->sites, sample, unwinder->addresses);
        if (stack.count > 0)
            return stack;
    }
    return copy_chain(unwinder, sample->chain);
}
