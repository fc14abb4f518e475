#include "os/exit_messages.h"

#include "os/channel.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct message {
    uint8_t slot;
    uint8_t size;
    uint8_t bytes[EXIT_MESSAGES_MAX_SIZE];
};

/* The helper closes its files, since another process may wait for their end, and leaves the process group, so
 * that a signal to the group does not end it too. */
static void detach(int channel)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    dup2(channel, STDIN_FILENO);
    close_files_from(STDIN_FILENO + 1);
}

static void wait_and_deliver(const char *socket_path, uint32_t peer)
{
    struct message messages[EXIT_MESSAGES_SLOTS] = {{0}};
    for (struct message next; channel_receive(STDIN_FILENO, &next, sizeof next) == sizeof next;)
        messages[next.slot] = next;
    for (const struct message *message = messages; message < messages + EXIT_MESSAGES_SLOTS; message++) {
        int channel = message->size > 0 ? channel_connect(socket_path) : NO_CHANNEL;
        if (channel != NO_CHANNEL && channel_peer(channel) == peer)
            channel_send(channel, (struct bytes){message->bytes, message->size});
        channel_close(channel);
    }
}

void exit_messages_start(struct exit_messages *messages, const char *socket_path, uint32_t peer)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return;
    close_on_exec(ends[1]);
    pid_t pid = fork();
    if (pid == 0) {
        detach(ends[0]);
        wait_and_deliver(socket_path, peer);
        _exit(0);
    }
    close(ends[0]);
    if (pid < 0)
        close(ends[1]);
    else
        *messages = (struct exit_messages){(uint32_t)pid, ends[1]};
}

void exit_messages_set(struct exit_messages *messages, unsigned slot, struct bytes message)
{
    struct message update = {.slot = (uint8_t)slot, .size = (uint8_t)message.size};
    if (message.size > 0)
        memcpy(update.bytes, message.data, message.size);
    if (messages->pid != 0)
        channel_send(messages->channel, (struct bytes){(const uint8_t *)&update, sizeof update});
}

void exit_messages_end(struct exit_messages *messages)
{
    if (messages->pid == 0)
        return;
    close(messages->channel);
    while (waitpid((pid_t)messages->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    messages->pid = 0;
}
