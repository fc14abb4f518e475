/* Learns how a process ends, though it need not be a child of this one. */
#ifndef JITSTACK_OS_EXIT_WATCH_H
#define JITSTACK_OS_EXIT_WATCH_H

#include "base/base.h"

/* The kernel's count of the processes that its OOM killer has ended. */
struct oom_counter {
    int file;
    uint64_t accounted_for; /* so many are known to have been other processes */
    uint64_t last_seen;
};

/* A zeroed one watches nothing. */
struct exit_watch {
    uint32_t pid;
    int process; /* a handle, or NO_FILE */
    uint64_t start_ticks;
    bool can_inspect;
    struct oom_counter of_cgroup;
    struct oom_counter of_machine;
};

struct exit_facts {
    int32_t status;       /* as a shell gives it; -1 if it is unknown */
    uint32_t signal;      /* or 0 */
    bool is_crash;        /* the status is one that a dying runtime gives */
    bool is_interruption; /* that of SIGTERM, Ctrl+C or Ctrl+Break */
};

void exit_watch_start(struct exit_watch *watch, uint32_t pid);
void exit_watch_deinit(struct exit_watch *watch);
/* Opens the process's standard error to read, if that is a regular file. Windows does not tell. */
int exit_watch_open_errors(const struct exit_watch *watch);
/* Whether it has been killed, is being dumped, or has gone. */
bool exit_watch_is_dying(const struct exit_watch *watch);
/* Call it a few times a second while the process lives, to rule out the OOM killer's other victims. */
void exit_watch_look(struct exit_watch *watch);
/* Waits that long at most for the end. Linux before 6.15 forgets the status once the parent has taken it. */
struct exit_facts exit_watch_await(const struct exit_watch *watch, double seconds);
/* Whether the OOM killer has had a victim since the process was last seen alive. The whole machine's
 * count is used only if that of its cgroup cannot be read. Ask at once: the cgroup may be removed. */
bool exit_watch_saw_oom_kill(const struct exit_watch *watch, bool *is_of_cgroup);
/* For a status that is known otherwise. */
struct exit_facts exit_facts_of(int32_t status, uint32_t signal);

#endif
