/* A NativeAOT program has no events for its methods. So the names that its own events' stacks need are read
 * from its file, and put into the recording as those of the kernel's samples are. */
#ifndef JITSTACK_COLLECT_AOT_NAMES_H
#define JITSTACK_COLLECT_AOT_NAMES_H

#include "collect/kernel_sampler.h"
#include "collect/native_code.h"
#include "event/reader.h"

/* A zeroed one does nothing. */
struct aot_names {
    struct native_code *code; /* the sampler's, or `own_code` */
    struct native_code own_code;
    struct sampler_output output;
    struct mappings mappings; /* until the first event tells the clock */
};

/* Call it once it is known whether there is a sampler. It must not move afterwards. */
bool aot_names_init(struct aot_names *names, uint32_t pid, struct kernel_sampler *sampler,
                    struct event_queue *queue);
void aot_names_deinit(struct aot_names *names);
/* For each of the runtime's events, before it is queued. */
bool aot_names_see(struct aot_names *names, const struct trace_header *header, const struct event *event);

#endif
