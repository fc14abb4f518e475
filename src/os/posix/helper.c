#include "os/helper.h"

#include "os/channel.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PARENT_CHANNEL = 0,
    KEPT_FILE = 1,
};

/* It must hold nothing open that another process waits to see closed, and be spared by signals to the group.
 */
static void detach(int channel, int *kept)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    setsid();
    for (size_t i = 0; i < COUNT_OF(stopping); i++)
        signal(stopping[i], SIG_DFL);
    int spare = fcntl(*kept, F_DUPFD, KEPT_FILE + 1);
    dup2(channel, PARENT_CHANNEL);
    *kept = dup2(spare, KEPT_FILE);
    close_files_from(KEPT_FILE + 1);
}

static void await_end_of(int channel)
{
    for (char byte; channel_receive(channel, &byte, 1) > 0;)
        continue;
}

void helper_start(struct helper *helper, int *kept, bool (*task)(void *context), void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return;
    close_on_exec(ends[1]);
    pid_t pid = fork();
    if (pid == 0) {
        detach(ends[0], kept);
        if (fork() != 0) /* so that nobody has to wait for the helper */
            _exit(0);
        await_end_of(PARENT_CHANNEL);
        bool goes_on = task(context);
        close(PARENT_CHANNEL);
        while (goes_on)
            goes_on = task(context);
        _exit(0);
    }
    close(ends[0]);
    while (pid > 0 && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (pid < 0 || channels_await(&ends[1], 1, 0))
        close(ends[1]);
    else
        *helper = (struct helper){true, ends[1]};
}

void helper_release(struct helper *helper)
{
    if (!helper->is_started)
        return;
    shutdown(helper->channel, SHUT_WR);
    await_end_of(helper->channel);
    close(helper->channel);
    helper->is_started = false;
}
