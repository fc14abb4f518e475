#include "collect/lent_stacks.h"

#include "base/machine.h"

void lent_stacks_deinit(struct lent_stacks *lent)
{
    id_map_deinit(&lent->by_place);
}

uint64_t wait_place(uint32_t tid, struct stack_pointers pointers)
{
    return mix_bits(mix_bits(pointers.stack) ^ pointers.instruction) ^ tid;
}

uint64_t wait_place_by_length(uint64_t place, int64_t ns)
{
    return mix_bits(place) ^ leading_zeros((uint64_t)max_i64(1, ns));
}

bool lent_stacks_put(struct lent_stacks *lent, uint64_t place, struct logged_state state)
{
    return id_map_put(&lent->by_place, place, state.stack * 2 + ((state.flags & SAMPLER_STACK_CUT) != 0));
}

bool lent_stacks_borrow(const struct lent_stacks *lent, uint64_t place, struct logged_state *state)
{
    uint32_t known = id_map_get(&lent->by_place, place);
    state->stack = known == NO_ID ? NO_ID : known / 2;
    state->flags = known == NO_ID ? 0U : SAMPLER_STACK_BORROWED | (known % 2 ? SAMPLER_STACK_CUT : 0U);
    return known != NO_ID;
}
