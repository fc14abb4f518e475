/* What each frame of a growing table is to an async call chain. */
#ifndef JITSTACK_MODEL_ASYNC_FRAMES_H
#define JITSTACK_MODEL_ASYNC_FRAMES_H

#include "model/frame_names.h"

enum async_kind {
    ASYNC_OTHER,
    ASYNC_BODY,   /* the MoveNext that holds an async method's code */
    ASYNC_LOGGER, /* it writes an event */
    /* The rest is the runtime's plumbing. */
    ASYNC_CALLER,  /* a body above it is called for the first time, or is an iterator's */
    ASYNC_RESUMER, /* a body above it is resumed */
    ASYNC_RUNNER,  /* it runs a task's delegate */
};

struct async_frame {
    enum async_kind kind;
    uint32_t method; /* a hash that a body shares with the method that starts it; never 0 */
};

/* Call async_frames_deinit also after a failure, or on a zeroed one. */
struct async_frames {
    const struct stack_table *stacks;
    struct frame_namer namer;
    struct buffer name;
    VECTOR(struct async_frame) by_frame;
};

bool async_frames_init(struct async_frames *frames, const struct stack_table *stacks, struct error *error);
void async_frames_deinit(struct async_frames *frames);
/* Learns the frames that are new. */
bool async_frames_update(struct async_frames *frames);

static inline bool is_async_plumbing(enum async_kind kind)
{
    return kind >= ASYNC_CALLER;
}

#endif
