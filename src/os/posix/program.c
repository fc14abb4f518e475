#include "os/program.h"

#include "os/folder.h"
#include "os/posix/posix.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static bool can_run(struct buffer *path)
{
    return path_is_file(buffer_string(path)) && access(buffer_string(path), X_OK) == 0;
}

bool program_find(const char *word, struct buffer *path)
{
    if (strchr(word, '/')) {
        buffer_text(path, word);
        return can_run(path);
    }
    for (const char *at = getenv("PATH"); at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
        int size = (int)strcspn(at, ":");
        path->size = 0;
        buffer_format(path, "%.*s%s/%s", size, at, size == 0 ? "." : "", word);
        if (can_run(path))
            return true;
    }
    return false;
}

struct source *program_open(uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/exe", pid);
    struct file_status status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || !file_get_status(file, &status)) {
        file_close(file);
        return NULL;
    }
    struct source *source = source_create(file, path);
    if (source)
        source->size = status.size;
    return source;
}

void program_hold(uint32_t pid, bool is_held)
{
    kill((pid_t)pid, is_held ? SIGSTOP : SIGCONT);
    siginfo_t unused;
    if (is_held)
        waitid(P_PID, (id_t)pid, &unused, WSTOPPED | WEXITED | WNOWAIT);
}

bool program_channel_pair(int channels[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, channels) != 0)
        return false;
    close_on_exec(channels[0]);
    close_on_exec(channels[1]);
    return true;
}

struct machine_facts program_machine_facts(void)
{
    const int64_t seconds_before_1970 = 11644473600;
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (struct machine_facts){(uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
                                  (now.tv_sec + seconds_before_1970) * 10000000 + now.tv_nsec / 100};
}
