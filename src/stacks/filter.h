/* Which processes, threads and time a user asked for. */
#ifndef JITSTACK_STACKS_FILTER_H
#define JITSTACK_STACKS_FILTER_H

#include "model/timeline.h"

struct filter {
    const char *const *processes; /* names or ids; none means all */
    size_t process_count;
    const uint64_t *threads; /* none means all */
    size_t thread_count;
    struct time_span span;
};

/* Names ignore case and a final ".exe". */
bool filter_takes_process(const struct filter *filter, const struct timeline *timeline, uint32_t process);

bool filter_takes_thread(const struct filter *filter, uint64_t tid);

#endif
