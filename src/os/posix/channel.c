#include "os/channel.h"

#include "os/file.h"
#include "os/folder.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    BACKLOG = 64
};

static const char CLAIMED_NAME[] = "/port";

void channel_close(int channel)
{
    file_close(channel);
}

static bool address_of(const char *path, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    errno = ENAMETOOLONG;
    return (size_t)snprintf(address->sun_path, sizeof address->sun_path, "%s", path) <
           sizeof address->sun_path;
}

/* It does not wait: a stopped process's backlog may never empty. */
static int connect_to(const struct sockaddr_un *address)
{
    int channel = close_on_exec(socket(AF_UNIX, SOCK_STREAM, 0));
    if (channel < 0 || (fcntl(channel, F_SETFL, O_NONBLOCK) == 0 &&
                        connect(channel, (const struct sockaddr *)address, sizeof *address) == 0 &&
                        fcntl(channel, F_SETFL, 0) == 0))
        return channel;
    channel_close(channel);
    return NO_CHANNEL;
}

int channel_connect(const char *path)
{
    struct sockaddr_un address;
    if (address_of(strcmp(path, NAMELESS_SOCKET) == 0 ? "" : path, &address))
        return connect_to(&address);
#ifdef O_PATH
    /* The way into another mount namespace can make a path too long for an address. */
    int file = open(path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return NO_CHANNEL;
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    int channel = connect_to(&address);
    channel_close(file);
    return channel;
#else
    return NO_CHANNEL;
#endif
}

static void remove_if_stale(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    int channel = channel_connect(path);
    if (channel < 0 && errno == ECONNREFUSED)
        unlink(path);
    channel_close(channel);
}

int channel_listen(const char *path)
{
    struct sockaddr_un address;
    if (!address_of(path, &address))
        return NO_CHANNEL;
    remove_if_stale(path);
    int listener = close_on_exec(socket(AF_UNIX, SOCK_STREAM, 0));
    if (listener < 0 || (bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
                         chmod(path, 0600) == 0 && listen(listener, BACKLOG) == 0))
        return listener;
    channel_close(listener);
    return NO_CHANNEL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows changes it */
int channel_accept(int *listener, const char *path)
{
    (void)path;
    return close_on_exec(accept(*listener, NULL, NULL));
}

void channel_stop_listening(int listener, const char *path)
{
    if (listener != NO_CHANNEL)
        unlink(path);
    channel_close(listener);
}

bool channel_claim_path(struct buffer *path, struct error *error)
{
    if (!folder_create_temporary(path, error))
        return false;
    buffer_text(path, CLAIMED_NAME);
    return !path->failed;
}

void channel_release_path(struct buffer *path)
{
    if (path->size > 0 && !path->failed) {
        path->size -= strlen(CLAIMED_NAME);
        path_remove(buffer_string(path));
    }
    buffer_deinit(path);
}

uint32_t channel_peer(int channel)
{
#if defined __linux__
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? (uint32_t)peer.pid : 0;
#elif defined LOCAL_PEERPID
    pid_t peer;
    socklen_t size = sizeof peer;
    return getsockopt(channel, SOL_LOCAL, LOCAL_PEERPID, &peer, &size) == 0 ? (uint32_t)peer : 0;
#else
    (void)channel;
    return 0;
#endif
}

bool channel_send(int channel, struct bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t sent = send(channel, bytes.data + done, bytes.size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

size_t channel_receive(int channel, void *data, size_t size)
{
    int64_t got = file_read_some(channel, NO_OFFSET, data, size);
    return got > 0 ? (size_t)got : 0;
}

unsigned channels_await(const int *channels, size_t count, int milliseconds)
{
    struct pollfd awaited[MAX_AWAITED_CHANNELS];
    for (size_t i = 0; i < count; i++)
        awaited[i] = (struct pollfd){.fd = channels[i], .events = POLLIN};
    unsigned ready = 0;
    if (poll(awaited, count, milliseconds) > 0)
        for (size_t i = 0; i < count; i++)
            ready |= awaited[i].revents ? 1U << i : 0;
    return ready;
}
