#include "os/exit_watch.h"

#include "os/file.h"
#include "os/windows/win32.h"

void exit_watch_start(struct exit_watch *watch, uint32_t pid)
{
    *watch = (struct exit_watch){
        .pid = pid,
        .process = file_of(OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid))};
}

void exit_watch_deinit(struct exit_watch *watch)
{
    if (watch->pid != 0)
        file_close(watch->process);
    watch->pid = 0;
}

int exit_watch_open_errors(const struct exit_watch *watch)
{
    (void)watch;
    return NO_FILE;
}

static bool has_ended(const struct exit_watch *watch, DWORD milliseconds)
{
    return watch->pid != 0 && watch->process != NO_FILE &&
           WaitForSingleObject(handle_of(watch->process), milliseconds) == WAIT_OBJECT_0;
}

bool exit_watch_is_dying(const struct exit_watch *watch)
{
    return has_ended(watch, 0);
}

void exit_watch_look(struct exit_watch *watch)
{
    (void)watch;
}

bool exit_watch_saw_oom_kill(const struct exit_watch *watch, bool *is_of_cgroup)
{
    (void)watch;
    *is_of_cgroup = false;
    return false;
}

struct exit_facts exit_facts_of(int32_t status, uint32_t signal)
{
    bool is_interruption = (DWORD)status == STATUS_CONTROL_C_EXIT;
    /* A program's own negative statuses are small. */
    return (struct exit_facts){.status = status,
                               .signal = signal,
                               .is_crash = status < INT16_MIN && !is_interruption,
                               .is_interruption = is_interruption};
}

struct exit_facts exit_watch_await(const struct exit_watch *watch, double seconds)
{
    DWORD status;
    if (!has_ended(watch, (DWORD)(seconds * 1000)) || !GetExitCodeProcess(handle_of(watch->process), &status))
        return exit_facts_of(-1, 0);
    return exit_facts_of(status == UINT32_MAX ? UINT8_MAX : (int32_t)status, 0); /* -1 is no status */
}
