/* Local stream sockets or, on Windows, named pipes, and waiting. A channel can be read as a file. A function
 * that fails leaves the cause in errno. */
#ifndef JITSTACK_OS_CHANNEL_H
#define JITSTACK_OS_CHANNEL_H

#include "base/buffer.h"
#include "base/error.h"
#include "os/now.h"

enum {
    NO_CHANNEL = -1,
    MAX_AWAITED_CHANNELS = 16
};

/* Stands for the path of Linux's abstract socket whose name is all zeros. */
#define NAMELESS_SOCKET "@"

int channel_connect(const char *path);
/* Replaces a socket file that nobody listens on. Only the owner can send to it. */
int channel_listen(const char *path);
/* On Windows the listener becomes the connection, and a new one takes its place. */
int channel_accept(int *listener, const char *path);
void channel_stop_listening(int listener, const char *path);
/* Appends a new path to listen on, and gives it back afterwards. */
bool channel_claim_path(struct buffer *path, struct error *error);
void channel_release_path(struct buffer *path);
void channel_close(int channel);
/* The id, as this process sees it, of the process at the other end; 0 if unknown. */
uint32_t channel_peer(int channel);
bool channel_send(int channel, struct bytes bytes);
/* Blocks until there is something. 0 at the end, however that came. */
size_t channel_receive(int channel, void *data, size_t size);
/* Returns a bit for each channel that can be read. NO_CHANNEL is skipped. A signal ends the wait early. */
unsigned channels_await(const int *channels, size_t count, int milliseconds);

#endif
