/* The named stack of each event of a listing. */
#ifndef JITSTACK_TRACE_EVENT_STACKS_H
#define JITSTACK_TRACE_EVENT_STACKS_H

#include "model/frame_names.h"
#include "stacks/stack_lookup.h"

/* Appends a name as an output will have it, so that each distinct frame is escaped only once. */
struct name_escaper {
    void (*escape)(void *context, const char *name, struct buffer *out);
    void *context;
};

struct event_stacks {
    struct name_escaper escaper; /* can be zeroed */
    struct stack_table table;
    struct stack_lookup lookup;
    struct frame_namer namer;
    size_t named_frames;
    struct buffer name;
    struct buffer text;
    VECTOR(struct bytes) names; /* the last answer, leaf first, if there is an escaper */
    VECTOR(uint32_t) path;      /* otherwise its frames in the table */
};

/* Call event_stacks_deinit also after a failure, or on a zeroed one. */
bool event_stacks_init(struct event_stacks *stacks, struct stack_source *source, struct name_escaper escaper,
                       struct time_span span, struct error *error);
void event_stacks_deinit(struct event_stacks *stacks);
/* For the event that the lookup was last advanced to. */
bool event_stacks_find(struct event_stacks *stacks, const struct event *event, struct error *error);

#endif
