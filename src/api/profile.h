/* What stands behind a public profile. */
#ifndef JITSTACK_API_PROFILE_H
#define JITSTACK_API_PROFILE_H

#include "api/api.h"
#include "export/diff.h"
#include "export/findings.h"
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

/* Fills a zeroed profile, which is to be destroyed also after a failure. */
bool api_build_profile(jst_profile *result, struct trace *trace, const jst_profile_options *given,
                       struct error *error);

/* Those of a plain report, without a style. */
struct findings_options api_findings_options(const jst_profile *profile);

bool api_read_scale(jst_scale given, enum diff_scale *scale, struct error *error);

/* Opens an output that replaces an input of neither trace. */
bool api_open_output_beside(const struct trace *trace, const struct trace *base, struct output *output,
                            const char *path, struct error *error);

jst_frame public_frame(const struct stack_table *stacks, const struct frame *frame);

#endif
