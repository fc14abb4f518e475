/* Which code a recording's stacks use, and until when. */
#ifndef JITSTACK_REWRITE_USAGE_H
#define JITSTACK_REWRITE_USAGE_H

#include "stacks/stack_pass.h"
#include "stacks/stack_resolver.h"

struct process_usage {
    int64_t last_named;   /* the time of its last event with a frame in a known body */
    int64_t last_arrival; /* when the last part of such a stack came */
};

struct usage {
    const struct stack_source *source;
    struct stack_table stacks; /* its frames are those in use */
    struct stack_resolver resolver;
    VECTOR(struct process_usage) processes;
    int64_t now;
    /* If set, called for each sample. */
    void (*note_sample)(void *context, const struct stacked_event *sample, uint32_t node);
    /* If set, called for each stack. False fails the pass. */
    bool (*note_stack)(void *context, uint32_t process, const struct stacked_event *event, uint32_t node);
    void *context;
};

/* Call usage_deinit also after a failure. */
bool usage_init(struct usage *usage, const struct stack_source *source);
void usage_deinit(struct usage *usage);
struct stack_consumer usage_consumer(struct usage *usage);

static inline struct process_usage usage_of_process(const struct usage *usage, uint32_t process)
{
    return process < usage->processes.count ? usage->processes.items[process]
                                            : (struct process_usage){INT64_MIN, INT64_MIN};
}

#endif
