/* What stands behind a public profile. */
#ifndef JITSTACK_API_PROFILE_H
#define JITSTACK_API_PROFILE_H

#include "api/api.h"
#include "export/info.h"
#include "symbols/frame_details.h"

struct jst_profile {
    struct trace *trace;
    struct stack_table stacks;
    struct profile profile;
    struct frame_details wanted;
    struct process_choice processes;
};

static inline struct subject subject_of(const jst_profile *profile)
{
    return (struct subject){&profile->trace->overview, &profile->profile};
}

jst_frame public_frame(const struct stack_table *stacks, const struct frame *frame);

/* Gives the frames their names, with the details that the options ask for. */
bool api_name_frames(jst_profile *profile, const jst_profile_options *options, struct error *error);

bool api_describe_frames(struct trace *trace, struct stack_table *stacks, struct frame_details wanted,
                         struct il_rewrites *rewrites, struct error *error);

#endif
