#include "os/threads.h"

bool threads_visit(uint32_t pid, uint32_t own_pid, bool (*visit)(void *context, struct running_thread thread),
                   void *context)
{
    (void)pid;
    (void)own_pid;
    (void)visit;
    (void)context;
    return true;
}
