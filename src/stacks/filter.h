/* Which processes, threads and time a user asked for. */
#ifndef JITSTACK_STACKS_FILTER_H
#define JITSTACK_STACKS_FILTER_H

#include "model/timeline.h"

struct filter {
    const char *const *processes; /* names or ids; none means all */
    size_t process_count;
    const uint64_t *threads; /* with thread_names; none means all */
    size_t thread_count;
    struct time_span span;
    const char *const *thread_names;
    size_t thread_name_count;
};

/* Names ignore case and a final ".exe". */
bool filter_takes_process(const struct filter *filter, const struct timeline *timeline, uint32_t process);

/* The same processes, with all their threads and at all times. */
static inline struct filter filter_of_processes(const struct filter *filter)
{
    return (struct filter){
        .processes = filter->processes, .process_count = filter->process_count, .span = ALL_TIME};
}

static inline bool filter_picks_threads(const struct filter *filter)
{
    return filter->thread_count > 0 || filter->thread_name_count > 0;
}

static inline bool filter_takes_all(const struct filter *filter)
{
    return filter->process_count == 0 && !filter_picks_threads(filter) &&
           filter->span.from == ALL_TIME.from && filter->span.until == ALL_TIME.until;
}

/* Names ignore case. `process` can be NO_ID, and then the thread has no name. */
bool filter_takes_thread(const struct filter *filter, const struct timeline *timeline, uint32_t process,
                         uint64_t tid);

/* The same, for a thread that is known by its process's id at a time. */
bool filter_takes_thread_at(const struct filter *filter, const struct timeline *timeline, uint32_t pid,
                            uint64_t tid, int64_t time);

#endif
