/* Writes a trace, or a part of it, as one file. This is both trimming and merging. */
#ifndef JITSTACK_REWRITE_COPY_H
#define JITSTACK_REWRITE_COPY_H

#include "trace/filters.h"

struct shift_choice {
    const char *selector;
    double seconds; /* infinite for after the last event */
};

/* A zeroed one keeps everything. */
struct copy_options {
    struct filter_choice filter;
    const char *const *selectors;
    size_t selector_count;
    VECTOR(struct shift_choice) shifts;
    bool children; /* of the selected processes too */
    bool prune_rundown;
    bool compress;
    bool add_image_ids;
};

/* Sets `*count`, unless that is NULL, to the number of events written. */
bool copy_trace(struct trace *trace, const struct copy_options *options, const char *path, uint64_t *count,
                struct error *error);

#endif
