/* --focus, --exclude and --my-code: which stacks of a profile stay, and which of their frames. Frames must be
 * named. The stack table only grows, so nodes that are held elsewhere stay valid. */
#ifndef JITSTACK_MODEL_STACK_CHOICE_H
#define JITSTACK_MODEL_STACK_CHOICE_H

#include "model/profile.h"

/* A zeroed one keeps everything. */
struct stack_choice {
    const char *const *focus; /* a stack stays if any of these matches any of its frames */
    size_t focus_count;
    const char *const *exclude; /* and none of these does */
    size_t exclude_count;
    bool my_code; /* and it has a frame of the user's */
};

/* A choice's verdict on each node that the table had when the test was made. */
struct stack_test {
    uint8_t *marks;
    uint8_t needed;
};

bool stack_test_init(struct stack_test *test, const struct stack_table *stacks,
                     const struct stack_choice *choice);
void stack_test_deinit(struct stack_test *test);
bool stack_test_keeps(const struct stack_test *test, uint32_t node);

/* Drops the rows and samples that the choice does not keep, and notes what was left out. With my_code, only
 * the user's frames and labels stay in the rest, while the frame counts are still those of whole stacks. */
bool profile_narrow(struct profile *profile, const struct stack_choice *choice);

#endif
