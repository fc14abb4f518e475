#include "os/running.h"

#include "base/cursor.h"
#include "os/channel.h"
#include "os/folder.h"
#include "os/posix/posix.h"
#include "os/process_root.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

uint32_t running_own_pid(void)
{
    return (uint32_t)getpid();
}

uint32_t running_boot_id(void)
{
    char digits[9] = "";
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file >= 0)
        channel_receive(file, digits, sizeof digits - 1);
    channel_close(file);
    return (uint32_t)strtoul(digits, NULL, 16);
}

bool running_list(struct pid_list *list)
{
    struct name_list entries = {0};
    bool ok = folder_list("/proc", &entries);
    for (size_t i = 0; ok && i < entries.names.count; i++) {
        uint32_t pid = (uint32_t)strtoul(entries.names.items[i], NULL, 10);
        ok = pid == 0 || vector_push(&list->pids, pid);
    }
    name_list_deinit(&entries);
    return ok;
}

bool read_process_file(uint32_t pid, const char *name, struct buffer *out)
{
    char chunk[4096];
    snprintf(chunk, sizeof chunk, "/proc/%u/%s", pid, name);
    int file = open(chunk, O_RDONLY | O_CLOEXEC);
    for (size_t size; file >= 0 && (size = channel_receive(file, chunk, sizeof chunk)) > 0;)
        buffer_append(out, chunk, size);
    channel_close(file);
    return file >= 0;
}

struct running_state running_state_of(uint32_t pid)
{
    enum { /* as proc(5) numbers them */
        STATE = 3,
        PARENT = 4,
        GROUP = 5,
        SESSION = 6,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        START_TIME = 22
    };
    struct buffer text = {0};
    read_process_file(pid, "stat", &text);
    const char *at = strrchr(buffer_string(&text), ')'); /* the name before it can hold anything */
    int state = at && at[1] ? at[2] : 'Z';
    uint64_t fields[START_TIME + 1] = {0};
    for (int i = STATE; i <= START_TIME && at && (at = strchr(at + 1, ' ')); i++)
        fields[i] = strtoull(at, NULL, 10);
    buffer_deinit(&text);
    return (struct running_state){.exists = state != 'Z',
                                  .is_stopped = state == 'T' || state == 't',
                                  .parent_pid = (uint32_t)fields[PARENT],
                                  .group_id = (uint32_t)fields[GROUP],
                                  .session_id = (uint32_t)fields[SESSION],
                                  .start_ticks = fields[START_TIME],
                                  .processor_time = fields[USER_TIME] + fields[SYSTEM_TIME]};
}

int64_t running_start_filetime(uint64_t start_ticks)
{
#ifdef CLOCK_BOOTTIME
    const int64_t per_second = 10000000;
    const int64_t seconds_before_1970 = 11644473600;
    struct timespec now;
    struct timespec since_boot;
    if (start_ticks > 0 && clock_gettime(CLOCK_REALTIME, &now) == 0 &&
        clock_gettime(CLOCK_BOOTTIME, &since_boot) == 0)
        return (now.tv_sec - since_boot.tv_sec + seconds_before_1970) * per_second +
               (now.tv_nsec - since_boot.tv_nsec) / 100 +
               (int64_t)start_ticks * per_second / sysconf(_SC_CLK_TCK);
#endif
    (void)start_ticks;
    return 0;
}

bool running_environment_has(uint32_t pid, const char *text)
{
    struct buffer environment = {0};
    read_process_file(pid, "environ", &environment);
    const char *entries = buffer_string(&environment);
    bool found = false;
    for (size_t at = 0; !found && !environment.failed && at < environment.size;
         at += strlen(entries + at) + 1)
        found = strstr(entries + at, text);
    buffer_deinit(&environment);
    return found;
}

uint32_t innermost_id(const char *status)
{
    const char *line = strstr(status, "\nNSpid:");
    if (!line)
        return 0;
    const char *innermost = line + 1 + strcspn(line + 1, "\n");
    while (innermost[-1] >= '0' && innermost[-1] <= '9')
        innermost--;
    return (uint32_t)strtoul(innermost, NULL, 10);
}

static void read_status(struct running_process *process, const char *text)
{
    const char *line = strstr(text, "\nTgid:");
    uint32_t group = line ? (uint32_t)strtoul(line + strlen("\nTgid:"), NULL, 10) : 0;
    process->owner_pid = group == process->pid ? 0 : group;
    process->has_several_threads = !strstr(text, "\nThreads:\t1\n");
    uint32_t own_pid = innermost_id(text);
    if (own_pid != 0)
        process->own_pid = own_pid;
}

static const char *find_temporary_folder(struct bytes environment)
{
    static const char name[] = "TMPDIR=";
    for (struct cursor in = cursor_over(environment); cursor_left(&in) > 0;) {
        struct bytes entry = cursor_stringz(&in);
        if (cursor_ok(&in) && entry.size > strlen(name) && memcmp(entry.data, name, strlen(name)) == 0)
            return (const char *)entry.data + strlen(name);
    }
    return "/tmp";
}

bool running_process_read(struct running_process *process, uint32_t pid)
{
    struct running_state state = running_state_of(pid);
    *process = (struct running_process){
        .pid = pid, .own_pid = pid, .start_ticks = state.start_ticks, .exists = state.exists};
    struct buffer text = {0};
    read_process_file(pid, "status", &text);
    read_status(process, buffer_string(&text));
    read_process_file(pid, "cmdline", &process->command_line);
    text.size = 0;
    process->is_hidden = !read_process_file(pid, "environ", &text) && (errno == EACCES || errno == EPERM);
    const char *folder = find_temporary_folder(buffer_bytes(&text));
    if (process->is_hidden)
        temporary_folder(&process->temporary_folder);
    else
        text.failed |= !process_root_resolve(pid, folder, &process->temporary_folder);
    bool ok = !text.failed && !process->command_line.failed && !process->temporary_folder.failed;
    buffer_deinit(&text);
    return ok;
}

bool running_has_runtime(uint32_t pid)
{
    struct buffer maps = {0};
    read_process_file(pid, "maps", &maps);
    bool found =
        strstr(buffer_string(&maps), "libcoreclr.so") || strstr(buffer_string(&maps), "/memfd:doublemapper");
    buffer_deinit(&maps);
    return found;
}

double processor_seconds(uint64_t processor_time)
{
    return (double)processor_time / (double)sysconf(_SC_CLK_TCK);
}

uint32_t own_process_id(void)
{
    return (uint32_t)getpid();
}
