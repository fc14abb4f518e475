/* A copy of a profile whose stack table has only what its rows use, since exports write whole tables. */
#ifndef JITSTACK_MODEL_COMPACT_PROFILE_H
#define JITSTACK_MODEL_COMPACT_PROFILE_H

#include "model/profile.h"

/* It borrows the rest from the original, and is only for reading. */
struct compact_profile {
    struct stack_table stacks;
    struct profile profile;
};

/* Call compact_profile_deinit also after a failure. */
bool compact_profile_init(struct compact_profile *copy, const struct profile *original);
void compact_profile_deinit(struct compact_profile *copy);

#endif
