#include "os/posix/spawn.h"

#include "os/file.h"
#include "os/posix/posix.h"
#include "os/program.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

enum {
    STREAM_COUNT = 3
};

static const int STREAMS[STREAM_COUNT] = {STDIN_FILENO, STDERR_FILENO, STDOUT_FILENO};
/* A recorder ignores them, so that it outlives a failed write. */
static const int IGNORED_SIGNALS[] = {SIGPIPE, SIGXFSZ};

static int spawn_running(const struct spawn_request *request, const int *files, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        if (files[i] != NO_FILE)
            posix_spawn_file_actions_adddup2(&actions, files[i], STREAMS[i]);
    sigset_t ignored;
    sigemptyset(&ignored);
    for (size_t i = 0; i < COUNT_OF(IGNORED_SIGNALS); i++)
        sigaddset(&ignored, IGNORED_SIGNALS[i]);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawnp(pid, request->words[0], &actions, &attributes, (char *const *)request->words,
                               request->environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* The exec closes this pipe, and Linux tells of that with the signal that we choose. Stopping there through
 * ptrace would cost the program its file's capabilities. */
static void stop_at_exec(void)
{
#ifdef __linux__
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (fcntl(ends[i], F_SETOWN, getpid()) == 0 && fcntl(ends[i], F_SETSIG, SIGSTOP) == 0)
            fcntl(ends[i], F_SETFL, O_ASYNC);
#endif
}

/* In the new process. It returns only after a failure. */
static void exec_held(const struct spawn_request *request, const int *files)
{
    for (size_t i = 0; i < STREAM_COUNT; i++)
        if (files[i] != NO_FILE && (dup2(files[i], STREAMS[i]) < 0 || fcntl(STREAMS[i], F_SETFD, 0) != 0))
            return;
    for (size_t i = 0; i < COUNT_OF(IGNORED_SIGNALS); i++)
        signal(IGNORED_SIGNALS[i], SIG_DFL);
    stop_at_exec();
    execve(request->held_program, (char *const *)request->words, request->environment);
}

static int spawn_held(const struct spawn_request *request, const int *files, pid_t *pid)
{
    int report[2];
    if (pipe(report) != 0)
        return errno;
    close_on_exec(report[0]);
    close_on_exec(report[1]);
    *pid = fork();
    int failure = *pid < 0 ? errno : 0;
    if (*pid == 0) {
        exec_held(request, files);
        failure = errno;
        _exit(write(report[1], &failure, sizeof failure) < 0);
    }
    close(report[1]);
    while (read(report[0], &failure, sizeof failure) < 0 && errno == EINTR)
        continue;
    close(report[0]);
    if (!failure)
        program_hold((uint32_t)*pid,
                     true); /* so that its own signal cannot come after the one that lets it go */
    else if (*pid > 0)
        waitpid(*pid, NULL, 0);
    return failure;
}

int spawn_program(const struct spawn_request *request, uint32_t *pid)
{
    const int files[STREAM_COUNT] = {request->input, request->errors, request->output};
    pid_t started = 0;
    int failure = (request->held_program ? spawn_held : spawn_running)(request, files, &started);
    *pid = failure ? 0 : (uint32_t)started;
    return failure;
}
