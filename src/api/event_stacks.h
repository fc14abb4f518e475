/* The named stack of each event of a listing. */
#ifndef JITSTACK_API_EVENT_STACKS_H
#define JITSTACK_API_EVENT_STACKS_H

#include "export/event_writer.h"
#include "jitstack.h"
#include "stacks/stack_lookup.h"
#include "symbols/frame_names.h"

struct event_stacks {
    const struct event_writer *writer; /* prepares the names, unless it is NULL */
    struct stack_table table;
    struct stack_lookup lookup;
    struct frame_namer namer;
    size_t named_frames;
    struct buffer name;
    struct buffer text;
    VECTOR(struct bytes) frames;    /* the last answer, leaf first, for the writer */
    VECTOR(const jst_frame *) path; /* the same if there is none */
    VECTOR(jst_frame) public_frames;
};

/* Call event_stacks_deinit also after a failure, or on a zeroed one. */
bool event_stacks_init(struct event_stacks *stacks, struct stack_source *source,
                       const struct event_writer *writer, struct time_span span, struct error *error);
void event_stacks_deinit(struct event_stacks *stacks);
/* For the event that the lookup was last advanced to. */
bool event_stacks_find(struct event_stacks *stacks, const struct event *event, struct error *error);

#endif
