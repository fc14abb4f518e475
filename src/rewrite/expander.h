/* Turns Windows' cached stacks into plain stack records. PerfView sees a cached stack's addresses only when
 * its key is defined, which can be after the records that would name them. */
#ifndef JITSTACK_REWRITE_EXPANDER_H
#define JITSTACK_REWRITE_EXPANDER_H

#include "event/writer.h"
#include "stacks/stack_source.h"

/* Zero it and set the source. */
struct expander {
    const struct stack_source *source;
    struct buffer payload;
    struct id_map sample_by_tid; /* only for files with gaps */
    VECTOR(struct last_sample) samples;
};

void expander_deinit(struct expander *expander);
/* Writes any event, but a reference as its stack, and a definition not at all. */
bool expander_write(struct expander *expander, const struct event *event, struct writer *writer);

#endif
