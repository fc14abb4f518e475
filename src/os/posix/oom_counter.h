/* Reads Linux's counts of the OOM killer's victims. */
#ifndef JITSTACK_OS_POSIX_OOM_COUNTER_H
#define JITSTACK_OS_POSIX_OOM_COUNTER_H

#include "os/exit_watch.h"

/* A counter that the system lacks has NO_FILE. */
struct oom_counter oom_counter_of_cgroup(uint32_t pid);
struct oom_counter oom_counter_of_machine(void);
bool oom_counter_read(const struct oom_counter *counter, uint64_t *count);

#endif
