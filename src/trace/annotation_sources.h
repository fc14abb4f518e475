/* Gives annotated methods their file, their range of lines and their source text. */
#ifndef JITSTACK_TRACE_ANNOTATION_SOURCES_H
#define JITSTACK_TRACE_ANNOTATION_SOURCES_H

#include "model/annotation.h"
#include "trace/trace.h"

struct source_options {
    const char *const *maps; /* each of the form FROM=TO */
    size_t map_count;
    bool downloads;
};

bool trace_add_sources(struct trace *trace, struct stack_table *stacks, const struct source_options *options,
                       struct annotation *annotation, struct error *error);

#endif
