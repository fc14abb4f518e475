#include "os/exit_watch.h"

#include "os/channel.h"
#include "os/file.h"
#include "os/posix/oom_counter.h"
#include "os/posix/posix.h"
#include "os/running.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

/* The first form of Linux's struct pidfd_info, which older headers lack. */
struct process_info {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};

#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)

enum {
    INFO_OF_EXIT = 1 << 3
};

static int open_process(uint32_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, (pid_t)pid, 0);
#else
    (void)pid;
    return NO_FILE;
#endif
}

void exit_watch_start(struct exit_watch *watch, uint32_t pid)
{
    struct running_process process;
    bool is_read = running_process_read(&process, pid);
    *watch = (struct exit_watch){.pid = pid,
                                 .process = open_process(pid),
                                 .start_ticks = process.start_ticks,
                                 .can_inspect = is_read && !process.is_hidden,
                                 .of_cgroup = oom_counter_of_cgroup(pid),
                                 .of_machine = oom_counter_of_machine()};
    running_process_deinit(&process);
}

void exit_watch_deinit(struct exit_watch *watch)
{
    if (watch->pid == 0)
        return;
    file_close(watch->process);
    file_close(watch->of_cgroup.file);
    file_close(watch->of_machine.file);
    watch->pid = 0;
}

/* To open a pipe or a device could change what the process sees, so it is looked at first. */
int exit_watch_open_errors(const struct exit_watch *watch)
{
    char path[48];
    struct file_status status;
    snprintf(path, sizeof path, "/proc/%u/fd/2", watch->pid);
    return path_get_status(path, &status) && status.kind == FILE_KIND_REGULAR
               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
               : NO_FILE;
}

bool exit_watch_is_dying(const struct exit_watch *watch)
{
    static const char pending_key[] = "\nShdPnd:";
    struct buffer status = {0};
    read_process_file(watch->pid, "status", &status);
    const char *text = buffer_string(&status);
    const char *pending = strstr(text, pending_key);
    /* Without memory it has no VmSize. The runtime's createdump stops it as a debugger does. */
    bool is_dying = !pending || strtoull(pending + strlen(pending_key), NULL, 16) >> (SIGKILL - 1) & 1 ||
                    !strstr(text, "\nVmSize:") || strstr(text, "\nCoreDumping:\t1") ||
                    strstr(text, "\nState:\tt");
    buffer_deinit(&status);
    return is_dying;
}

/* The kernel counts a victim a moment before it signals it, so a count is trusted only at the next look. */
static void account_for_victims(const struct exit_watch *watch, struct oom_counter *counter)
{
    if (counter->last_seen != counter->accounted_for && !exit_watch_is_dying(watch))
        counter->accounted_for = counter->last_seen;
    oom_counter_read(counter, &counter->last_seen);
}

void exit_watch_look(struct exit_watch *watch)
{
    if (watch->pid == 0)
        return;
    account_for_victims(watch, &watch->of_cgroup);
    account_for_victims(watch, &watch->of_machine);
}

bool exit_watch_saw_oom_kill(const struct exit_watch *watch, bool *is_of_cgroup)
{
    uint64_t count = watch->of_cgroup.last_seen;
    *is_of_cgroup = watch->pid != 0 &&
                    (oom_counter_read(&watch->of_cgroup, &count) || count > watch->of_cgroup.accounted_for);
    if (*is_of_cgroup)
        return count > watch->of_cgroup.accounted_for;
    return watch->pid != 0 && oom_counter_read(&watch->of_machine, &count) &&
           count > watch->of_machine.accounted_for;
}

/* Until its parent has taken it. The field reads as 0 for those who may not inspect the process. */
static bool read_status_of_zombie(const struct exit_watch *watch, int *wait_status)
{
    enum { /* as proc(5) numbers them */
        STATE = 3,
        START_TIME = 22,
        EXIT_CODE = 52
    };
    struct buffer text = {0};
    read_process_file(watch->pid, "stat", &text);
    const char *at = strrchr(buffer_string(&text), ')');
    bool is_ours = at && strncmp(at, ") Z", 3) == 0 && watch->can_inspect;
    for (int field = STATE; is_ours && field <= EXIT_CODE; field++) {
        at = strchr(at + 1, ' ');
        is_ours = at && (field != START_TIME || strtoull(at, NULL, 10) == watch->start_ticks);
    }
    if (is_ours)
        *wait_status = (int)strtol(at, NULL, 10);
    buffer_deinit(&text);
    return is_ours;
}

static bool read_status_of_reaped(const struct exit_watch *watch, int *wait_status)
{
    struct process_info info = {.mask = INFO_OF_EXIT};
    if (ioctl(watch->process, GET_PROCESS_INFO, &info) != 0 || !(info.mask & INFO_OF_EXIT))
        return false;
    *wait_status = info.wait_status;
    return true;
}

struct exit_facts exit_facts_of(int32_t status, uint32_t signal)
{
    /* The first process of a container cannot abort itself, so the C library makes it fault instead. */
    return (struct exit_facts){.status = status,
                               .signal = signal,
                               .is_crash = signal == SIGABRT || signal == SIGSEGV || signal == SIGILL ||
                                           signal == SIGTRAP || signal == SIGBUS,
                               .is_interruption = status == 128 + SIGTERM || status == 128 + SIGINT};
}

struct exit_facts exit_watch_await(const struct exit_watch *watch, double seconds)
{
    enum {
        /* For a moment while it is being reaped, neither way tells. */
        ATTEMPTS = 5,
        PAUSE_MS = 2,
        CHECK_MS = 100,
    };
    bool has_ended = false;
    double deadline = steady_seconds() + seconds;
    while (watch->pid != 0 && watch->process != NO_FILE && !has_ended && steady_seconds() < deadline)
        has_ended = channels_await(&watch->process, 1, CHECK_MS);
    for (int status, attempt = 0; has_ended && attempt < ATTEMPTS; attempt++) {
        if (read_status_of_zombie(watch, &status) || read_status_of_reaped(watch, &status))
            return WIFSIGNALED(status) ? exit_facts_of(128 + WTERMSIG(status), (uint32_t)WTERMSIG(status))
                                       : exit_facts_of(WEXITSTATUS(status), 0);
        channels_await(NULL, 0, PAUSE_MS);
    }
    return exit_facts_of(-1, 0);
}
