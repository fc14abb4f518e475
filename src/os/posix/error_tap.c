#include "os/error_tap.h"

#include "os/channel.h"
#include "os/file.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    SETTLE_MS = 500,
    ROOM_WAIT_MS = 1000,
};

/* The output may have been made non-blocking by another process that shares it. */
static bool pass_on(const uint8_t *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = write(STDERR_FILENO, data + done, size - done);
        if (sent < 0 && errno == EAGAIN)
            file_await_room(STDERR_FILENO, ROOM_WAIT_MS);
        else if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

static void drain(struct error_ring *ring, bool passes_on)
{
    for (bool goes_on = true; goes_on; ring->is_reading = false) {
        channels_await(&(int){STDIN_FILENO}, 1, -1);
        ring->is_reading = true;
        size_t at = (size_t)(ring->written % ERROR_TAP_SIZE);
        size_t size = channel_receive(STDIN_FILENO, ring->bytes + at, ERROR_TAP_SIZE - at);
        ring->written += size;
        goes_on = size > 0 && (!passes_on || pass_on(ring->bytes + at, size));
    }
}

/* A signal to the whole service must not end it before the command has written its last lines. */
static void detach(int output, bool passes_on)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    dup2(output, STDIN_FILENO);
    close(STDOUT_FILENO);
    close_files_from(passes_on ? STDERR_FILENO + 1 : STDERR_FILENO);
}

void error_tap_open(struct error_tap *tap, bool passes_on)
{
    int ends[2];
    if (pipe(ends) != 0)
        return;
    close_on_exec(ends[1]);
    struct error_ring *ring =
        mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = ring == MAP_FAILED ? -1 : fork();
    if (pid == 0) {
        detach(ends[0], passes_on);
        pid_t helper = fork(); /* so that nobody has to wait for it */
        if (helper == 0)
            drain(ring, passes_on);
        _exit(helper < 0);
    }
    close(ends[0]);
    int status = 0;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (pid > 0 && status == 0) {
        *tap = (struct error_tap){ring, ends[1]};
        return;
    }
    close(ends[1]);
    if (ring != MAP_FAILED)
        munmap(ring, sizeof *ring);
}

void error_tap_settle(const struct error_tap *tap)
{
    int unread = 0;
    for (int waited = 0; tap->ring && waited < SETTLE_MS &&
                         ((ioctl(tap->input, FIONREAD, &unread) == 0 && unread > 0) || tap->ring->is_reading);
         waited++)
        channels_await(NULL, 0, 1);
}

void error_tap_close(struct error_tap *tap)
{
    if (!tap->ring)
        return;
    error_tap_settle(tap);
    close(tap->input);
    munmap(tap->ring, sizeof *tap->ring);
    tap->ring = NULL;
}
