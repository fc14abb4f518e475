/* The threads of another process. Only a system with /proc tells of them. */
#ifndef JITSTACK_OS_THREADS_H
#define JITSTACK_OS_THREADS_H

#include "base/base.h"

struct running_thread {
    uint32_t own_tid;  /* in the namespace of its process */
    struct bytes name; /* UTF-8, cut by the kernel to 15 bytes */
};

/* Visits the main thread first, and none if the process has gone. `own_pid` is its id in its own namespace.
 */
bool threads_visit(uint32_t pid, uint32_t own_pid, bool (*visit)(void *context, struct running_thread thread),
                   void *context);

#endif
