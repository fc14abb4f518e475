/* Tells the program's own code from that of .NET and of the operating system. */
#ifndef JITSTACK_MODEL_USER_CODE_H
#define JITSTACK_MODEL_USER_CODE_H

#include "model/stack_table.h"

/* `name` is the frame's, as "module!method". A frame of which not even the module is known is nobody's. */
bool is_user_code(const struct timeline *timeline, const struct frame *frame, const char *name);

/* The same for a frame that has been named. */
static inline bool frame_is_user_code(const struct stack_table *stacks, const struct frame *frame)
{
    return is_user_code(stacks->timeline, frame, intern_string(&stacks->texts, frame->method));
}

#endif
