/* What stands behind a public profile. */
#ifndef JITSTACK_API_PROFILE_H
#define JITSTACK_API_PROFILE_H

#include "api/api.h"
#include "export/info.h"
#include "model/stack_choice.h"
#include "symbols/frame_details.h"

struct jst_profile {
    struct trace *trace;
    struct stack_table stacks;
    struct profile profile;
    struct frame_details wanted;
    struct process_choice processes;
    struct stack_test kept_stacks; /* only if it is narrowed, and follows threads */
};

static inline struct subject subject_of(const jst_profile *profile)
{
    return (struct subject){&profile->trace->overview, &profile->profile};
}

jst_frame public_frame(const struct stack_table *stacks, const struct frame *frame);

#endif
