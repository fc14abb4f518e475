#include "os/child.h"

#include "base/vector.h"
#include "os/channel.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SECONDS_TO_END = 5
};

static char **environment_with(const char *setting)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = allocate_zeroed(count + 2, sizeof *entries);
    if (!entries)
        return NULL;
    entries[0] = (char *)setting;
    for (size_t i = 0, kept = 1; i < count; i++)
        if (strncmp(environ[i], setting, strcspn(setting, "=") + 1) != 0)
            entries[kept++] = environ[i];
    return entries;
}

/* Returns an errno value. */
static int spawn(struct child *child, const char *const *words, char **environment, enum child_io io,
                 int input)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    if (io == CHILD_IO_HIDDEN) {
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }
    if (io != CHILD_IO_SHARED)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    sigset_t ignored; /* by a recorder, so that it outlives a failed write */
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t pid;
    int failure = posix_spawnp(&pid, words[0], &actions, &attributes, (char *const *)words, environment);
    child->pid = failure ? 0 : (uint32_t)pid;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool child_start(struct child *child, const char *const *words, const char *setting, enum child_io io,
                 struct error *error)
{
    int input[2];
    if (pipe(input) != 0)
        return error_from_errno(error, "run", words[0]);
    close_on_exec(input[0]);
    close_on_exec(input[1]);
    char **environment = environment_with(setting);
    *child = (struct child){.input = input[1]};
    int failure = environment ? spawn(child, words, environment, io, input[0]) : ENOMEM;
    free((void *)environment);
    close(input[0]);
    if (!failure)
        return true;
    close(input[1]);
    errno = failure;
    return error_from_errno(error, "run", words[0]);
}

static bool reap(struct child *child, int options)
{
    int status = 0;
    pid_t ended = child->has_ended ? 0 : waitpid((pid_t)child->pid, &status, options);
    if (ended > 0 || (ended < 0 && errno != EINTR)) {
        child->has_ended = true;
        child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        channel_close(child->input);
    }
    return child->has_ended;
}

bool child_run(const char *const *words, int *status, struct error *error)
{
    struct child child = {.input = -1};
    errno = spawn(&child, words, environ, CHILD_IO_TO_STDERR, -1);
    if (errno != 0)
        return error_from_errno(error, "run", words[0]);
    while (!reap(&child, 0))
        continue;
    *status = child.status;
    return true;
}

bool child_has_ended(struct child *child)
{
    return child->pid != 0 && reap(child, WNOHANG);
}

bool child_await(struct child *child, double seconds)
{
    for (double deadline = steady_seconds() + seconds;
         !child_has_ended(child) && steady_seconds() < deadline;)
        channels_await(NULL, 0, 10);
    return child->has_ended;
}

bool child_end(struct child *child)
{
    if (child->pid == 0 || child_has_ended(child))
        return false;
    kill((pid_t)child->pid, SIGTERM);
    if (!child_await(child, SECONDS_TO_END))
        kill((pid_t)child->pid, SIGKILL);
    while (!reap(child, 0))
        continue;
    return true;
}
