/* Copies a recording, or the part of it that a user selects together with the records that explain that part.
 */
#ifndef JITSTACK_REWRITE_TRIM_H
#define JITSTACK_REWRITE_TRIM_H

#include "event/writer.h"
#include "rewrite/needed_events.h"
#include "schema/selector.h"
#include "stacks/filter.h"
#include "stacks/stack_source.h"

struct shift {
    struct selector selector;
    int64_t time;
    uint64_t count; /* of the events that were moved */
    bool is_done;
};

struct trim {
    struct filter filter;
    bool takes_children;
    bool prunes;
    struct selector_list providers;
    VECTOR(struct shift) shifts;
    struct needed_events needed; /* these two are set by trim_write */
    uint64_t selected;
};

void trim_deinit(struct trim *trim);
bool trim_write(struct trim *trim, const struct stack_source *source, struct writer *writer,
                struct error *error);

#endif
