/* The source text of every method whose frames have lines. Nothing is downloaded for it. */
#ifndef JITSTACK_TRACE_SOURCE_EXCERPTS_H
#define JITSTACK_TRACE_SOURCE_EXCERPTS_H

#include "trace/annotation_sources.h"

/* Texts are ids in the list's texts. Compared as bytes. */
struct source_excerpt {
    uint32_t file;
    uint32_t first_line;
    uint32_t text;  /* whole lines; empty if the state says that there is none */
    uint32_t state; /* an enum source_state */
};

/* A zeroed one is empty. */
struct source_excerpts {
    struct intern texts;
    struct intern excerpts; /* each a struct source_excerpt */
};

void source_excerpts_deinit(struct source_excerpts *list);

/* `*by_frame` receives a new array with each frame's excerpt or NO_ID. Free it also after a failure. */
bool source_excerpts_add(struct source_excerpts *list, struct trace *trace, struct stack_table *stacks,
                         const struct source_options *options, uint32_t **by_frame, struct error *error);

struct source_excerpt source_excerpt_at(const struct source_excerpts *list, uint32_t id);

#endif
