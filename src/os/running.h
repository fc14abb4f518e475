/* What the system tells of a running process, without touching it. On POSIX systems that needs /proc. */
#ifndef JITSTACK_OS_RUNNING_H
#define JITSTACK_OS_RUNNING_H

#include "base/buffer.h"
#include "base/vector.h"

#include <string.h>

struct running_process {
    uint32_t pid;
    uint32_t own_pid;     /* in its own namespace */
    uint32_t owner_pid;   /* not 0 if the id is only that of a thread, of this process */
    uint64_t start_ticks; /* since the boot */
    bool exists;
    bool has_several_threads;       /* POSIX */
    bool is_hidden;                 /* its environment cannot be read: it is another user's */
    struct buffer command_line;     /* its words, each with a NUL */
    struct buffer temporary_folder; /* POSIX: its TMPDIR, as a path that leads there from here */
};

struct pid_list {
    VECTOR(uint32_t) pids;
};

#define RUNTIME_SOCKET_PREFIX "dotnet-diagnostic-"

/* A long TMPDIR cuts the name, to 12 characters at the least. */
static inline bool is_runtime_socket_name(const char *name)
{
    size_t size = strlen(name);
    return size >= 12 &&
           strncmp(name, RUNTIME_SOCKET_PREFIX, min_u64(size, strlen(RUNTIME_SOCKET_PREFIX))) == 0;
}

uint32_t running_own_pid(void);
/* The first 32 bits of Linux's random id for this boot; 0 on other systems. */
uint32_t running_boot_id(void);
bool running_list(struct pid_list *list);
/* Call running_process_deinit also after a failure. */
bool running_process_read(struct running_process *process, uint32_t pid);
/* Appends the path on which its .NET runtime listens, if there is one. `is_stale`, unless NULL, tells whether
 * an earlier process of its id has left one. */
bool running_find_socket(struct running_process *process, struct buffer *socket, bool *is_stale);
bool running_has_runtime(uint32_t pid);
/* Whether the environment that it was started with holds the text. Windows does not tell. */
bool running_environment_has(uint32_t pid, const char *text);

struct running_state {
    bool exists;
    bool is_stopped;     /* by a signal or a debugger; Windows does not tell */
    uint32_t parent_pid; /* on Windows it can be of a process that has gone */
    uint32_t group_id;   /* these two only on POSIX systems */
    uint32_t session_id;
    uint64_t start_ticks;
    uint64_t processor_time; /* in the system's own unit */
};

struct running_state running_state_of(uint32_t pid);
double processor_seconds(uint64_t processor_time);
uint32_t own_process_id(void);
/* When a process with those ticks started, in 100 ns since 1601 UTC; 0 if unknown. */
int64_t running_start_filetime(uint64_t start_ticks);

static inline void running_process_deinit(struct running_process *process)
{
    buffer_deinit(&process->command_line);
    buffer_deinit(&process->temporary_folder);
}

#endif
