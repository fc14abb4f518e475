/* A copy of this process that takes up a task when this one is done or killed, and may outlive it. Windows
 * cannot fork one. */
#ifndef JITSTACK_OS_HELPER_H
#define JITSTACK_OS_HELPER_H

#include "base/base.h"

/* A zeroed one was not started. */
struct helper {
    bool is_started;
    int channel;
};

/* The task sees memory as it is now. Of the open files it has only `*kept`, under a new number. It is called
 * until it returns false. A failure leaves the helper not started. */
void helper_start(struct helper *helper, int *kept, bool (*task)(void *context), void *context);
/* Lets it begin, and waits for the task's first call to return. */
void helper_release(struct helper *helper);

#endif
