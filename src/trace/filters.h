/* Checks what a user selects against what the trace has. */
#ifndef JITSTACK_TRACE_FILTERS_H
#define JITSTACK_TRACE_FILTERS_H

#include "schema/selector.h"
#include "stacks/filter.h"
#include "trace/trace.h"

/* A zeroed one selects everything. */
struct filter_choice {
    const char *const *processes; /* names or ids */
    size_t process_count;
    const uint64_t *threads;
    size_t thread_count;
    double from_seconds;
    double to_seconds;   /* 0 for the end */
    double last_seconds; /* 0 if from_seconds counts */
    const char *const *thread_names;
    size_t thread_name_count;
};

/* Refuses a process or a thread's name that the trace does not have. */
bool trace_make_filter(const struct trace *trace, const struct filter_choice *choice, struct filter *filter,
                       struct error *error);
/* Leaves a stream live if the choice needs no more than each event tells. */
bool trace_need_timeline_for(struct trace *trace, const struct filter_choice *choice, struct error *error);

/* Call it after a whole pass. A mistyped selector among good ones would otherwise go unnoticed; if none
 * matched, the empty result says so. */
bool trace_warn_of_unmatched_selectors(struct trace *trace, const struct selector_list *list);

#endif
