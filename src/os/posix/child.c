#include "os/child.h"

#include "base/vector.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/posix/posix.h"
#include "os/posix/spawn.h"
#include "os/running.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_replaced(const char *entry, const char *const *settings)
{
    for (; *settings; settings++)
        if (strncmp(entry, *settings, strcspn(*settings, "=") + 1) == 0)
            return true;
    return false;
}

static char **environment_with(const char *const *settings)
{
    size_t count = 0;
    size_t added = 0;
    while (environ[count])
        count++;
    while (settings[added])
        added++;
    char **entries = allocate_zeroed(count + added + 1, sizeof *entries);
    if (!entries)
        return NULL;
    for (size_t i = 0; i < added; i++)
        entries[i] = (char *)settings[i];
    for (size_t i = 0, kept = added; i < count; i++)
        if (!is_replaced(environ[i], settings))
            entries[kept++] = environ[i];
    return entries;
}

static bool is_pipe(int file, struct file_status *status)
{
    return file_get_status(file, status) && status->kind == FILE_KIND_PIPE;
}

/* What goes to one pipe must keep its order, so both streams then take the same way there. */
static bool shares_pipe_with_errors(int file)
{
    struct file_status ours;
    struct file_status errors;
    return is_pipe(file, &ours) && is_pipe(STDERR_FILENO, &errors) &&
           ours.identity.device == errors.identity.device && ours.identity.inode == errors.identity.inode;
}

/* Returns an errno value. */
static int spawn(struct child *child, struct spawn_request request, enum child_io io, int input)
{
    int nowhere = io == CHILD_IO_HIDDEN ? open("/dev/null", O_WRONLY | O_CLOEXEC) : NO_FILE;
    if (io == CHILD_IO_HIDDEN && nowhere == NO_FILE)
        return errno;
    request.input = io == CHILD_IO_HIDDEN && isatty(STDIN_FILENO) ? input : NO_FILE;
    request.errors = child->errors.ring ? child->errors.input : nowhere;
    request.output =
        io == CHILD_IO_TO_STDERR || (io == CHILD_IO_SHARED && shares_pipe_with_errors(STDOUT_FILENO))
            ? STDERR_FILENO
            : nowhere;
    int failure = spawn_program(&request, &child->pid);
    file_close(nowhere);
    return failure;
}

bool child_start(struct child *child, const char *const *words, const char *const *settings, enum child_io io,
                 const char *held_program, struct error *error)
{
    int input[2];
    if (pipe(input) != 0)
        return error_from_errno(error, "run", words[0]);
    close_on_exec(input[0]);
    close_on_exec(input[1]);
    char **environment = environment_with(settings);
    *child = (struct child){.input = input[1]};
    struct file_status errors;
    if (io == CHILD_IO_HIDDEN || is_pipe(STDERR_FILENO, &errors))
        error_tap_open(&child->errors, io != CHILD_IO_HIDDEN);
    struct spawn_request request = {.words = words, .environment = environment, .held_program = held_program};
    int failure = environment ? spawn(child, request, io, input[0]) : ENOMEM;
    free((void *)environment);
    close(input[0]);
    if (!failure)
        return true;
    close(input[1]);
    error_tap_close(&child->errors);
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
    }
    return child->has_ended;
}

bool child_run(const char *const *words, int *status, struct error *error)
{
    struct child child = {.input = -1};
    errno =
        spawn(&child, (struct spawn_request){.words = words, .environment = environ}, CHILD_IO_TO_STDERR, -1);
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

void child_end_input(struct child *child)
{
    if (child->pid != 0)
        channel_close(child->input);
    child->input = NO_CHANNEL;
}

static bool is_running(const struct descendant *descendant)
{
    struct running_state state = running_state_of(descendant->pid);
    return state.exists && state.start_ticks == descendant->start_ticks;
}

static bool add_descendant(struct child *child, uint32_t pid)
{
    for (size_t i = 0; i < child->descendants.count; i++)
        if (child->descendants.items[i].pid == pid)
            return true;
    return pid == child->pid ||
           vector_push(&child->descendants,
                       ((struct descendant){.pid = pid, .start_ticks = running_state_of(pid).start_ticks}));
}

bool child_set_main(struct child *child, uint32_t pid)
{
    child->main_pid = pid;
    return add_descendant(child, pid);
}

/* A process that has left its parent's group, as a daemon does, is meant to stay. */
static void add_children_of(struct child *child, uint32_t parent, const struct pid_list *all)
{
    pid_t group = getpgid((pid_t)parent);
    for (size_t i = 0; parent != child->main_pid && i < all->pids.count; i++) {
        uint32_t pid = all->pids.items[i];
        if (getpgid((pid_t)pid) == group && running_state_of(pid).parent_pid == parent)
            add_descendant(child, pid);
    }
}

/* The child has no process group of its own to signal, since that would take the terminal from it. */
static void find_descendants(struct child *child)
{
    struct pid_list all = {0};
    running_list(&all);
    if (!child_has_ended(child))
        add_children_of(child, child->pid, &all);
    for (size_t i = 0; i < child->descendants.count; i++)
        if (is_running(&child->descendants.items[i]))
            add_children_of(child, child->descendants.items[i].pid, &all);
    vector_free(&all.pids);
}

static void signal_all(struct child *child, int number)
{
    /* Scripts come first, or they would go on to their next command. */
    if (!child_has_ended(child))
        kill((pid_t)child->pid, number);
    for (int is_main = 0; is_main <= 1; is_main++)
        for (size_t i = 0; i < child->descendants.count; i++) {
            const struct descendant *descendant = &child->descendants.items[i];
            if ((descendant->pid == child->main_pid) == is_main && is_running(descendant))
                kill((pid_t)descendant->pid, number);
        }
}

bool child_ask_to_end(struct child *child)
{
    find_descendants(child);
    signal_all(child, SIGTERM);
    signal_all(child, SIGCONT); /* a stopped process cannot end */
    return true;
}

void child_kill(struct child *child)
{
    find_descendants(child);
    signal_all(child, SIGKILL);
    while (!reap(child, 0))
        continue;
}

bool child_all_have_ended(struct child *child)
{
    bool have_ended = child_has_ended(child);
    for (size_t i = 0; have_ended && i < child->descendants.count; i++)
        have_ended = !is_running(&child->descendants.items[i]);
    return have_ended;
}

void child_deinit(struct child *child)
{
    child_end_input(child);
    error_tap_close(&child->errors);
    vector_free(&child->descendants);
}
