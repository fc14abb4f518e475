#include "collect/endpoint.h"

#include "base/escape.h"
#include "collect/stand_in.h"
#include "os/channel.h"
#include "os/places.h"

#include <errno.h>
#include <string.h>

enum {
    ADVERTISEMENT_WAIT_MS = 1000
};

bool endpoint_use_socket(struct endpoint *endpoint, const char *path, uint32_t pid)
{
    endpoint->socket.size = 0;
    endpoint->pid = pid;
    buffer_text(&endpoint->socket, path);
    return !endpoint->socket.failed;
}

bool endpoint_use_stand_in(struct endpoint *endpoint, uint32_t pid, bool is_held)
{
    endpoint->pid = pid;
    endpoint->has_no_target = true;
    endpoint->stand_in = stand_in_create(pid, is_held);
    return endpoint->stand_in != NULL;
}

bool endpoint_listen(struct endpoint *endpoint, const char *path, struct error *error)
{
    buffer_text(&endpoint->port, path);
    if (endpoint->port.failed)
        return false;
    endpoint->listener = channel_listen(path);
    return endpoint->listener != NO_CHANNEL || error_from_errno(error, "listen on", path);
}

void endpoint_deinit(struct endpoint *endpoint)
{
    channel_stop_listening(endpoint->listener, buffer_string(&endpoint->port));
    channel_close(endpoint->spare);
    for (size_t i = 0; i < endpoint->other_connections.count; i++)
        channel_close(endpoint->other_connections.items[i]);
    vector_free(&endpoint->other_connections);
    intern_deinit(&endpoint->cookies);
    id_map_deinit(&endpoint->adopted);
    stand_in_destroy(endpoint->stand_in);
    buffer_deinit(&endpoint->socket);
    buffer_deinit(&endpoint->port);
}

/* Each runtime that has gone has left one. */
static void close_dead_connections(struct endpoint *endpoint)
{
    size_t kept = 0;
    for (size_t i = 0; i < endpoint->other_connections.count; i++) {
        int channel = endpoint->other_connections.items[i];
        if (channels_await(&channel, 1, 0))
            channel_close(channel);
        else
            endpoint->other_connections.items[kept++] = channel;
    }
    endpoint->other_connections.count = kept;
}

bool resume_over(int channel)
{
    struct buffer resume = {0};
    protocol_encode_resume(&resume);
    channel_send(channel, buffer_bytes(&resume));
    bool ok = !resume.failed;
    buffer_deinit(&resume);
    return ok;
}

/* The target's children inherit the port, and wait to be resumed. Their next connection is left idle, because
 * closing it would only bring another. */
static bool resume_other_runtime(struct endpoint *endpoint, int channel, uint32_t runtime, bool is_new)
{
    close_dead_connections(endpoint);
    if (is_new && endpoint->adopt && endpoint->adopt(endpoint->adopt_context, channel))
        return id_map_put(&endpoint->adopted, runtime, 0);
    bool may_wait = is_new || id_map_get(&endpoint->adopted, runtime) != NO_ID;
    id_map_remove(&endpoint->adopted, runtime);
    bool ok = (!may_wait || resume_over(channel)) && vector_push(&endpoint->other_connections, channel);
    if (!ok)
        channel_close(channel);
    return ok;
}

bool endpoint_accept(struct endpoint *endpoint)
{
    int channel = channel_accept(&endpoint->listener, buffer_string(&endpoint->port));
    uint8_t message[PROTOCOL_ADVERTISEMENT_SIZE];
    size_t size = 0;
    for (size_t got = 1; channel != NO_CHANNEL && got > 0 && size < sizeof message; size += got)
        got = channels_await(&channel, 1, ADVERTISEMENT_WAIT_MS)
                  ? channel_receive(channel, message + size, sizeof message - size)
                  : 0;
    struct bytes cookie = protocol_decode_advertisement((struct bytes){message, size});
    size_t known = endpoint->cookies.entries.count;
    uint32_t runtime = cookie.size > 0 ? intern_add(&endpoint->cookies, cookie.data, cookie.size) : NO_ID;
    if (runtime == NO_ID) {
        channel_close(channel);
        return cookie.size == 0;
    }
    if (runtime > 0 || endpoint->socket.size > 0 || endpoint->has_no_target)
        return resume_other_runtime(endpoint, channel, runtime, runtime == known);
    channel_close(endpoint->spare);
    endpoint->spare = channel;
    endpoint->pid = channel_peer(channel);
    return true;
}

static int connect_to_socket(struct endpoint *endpoint, struct error *error)
{
    const char *path = buffer_string(&endpoint->socket);
    int channel = channel_connect(path);
    bool is_ours = channel != NO_CHANNEL && (endpoint->pid == 0 || channel_peer(channel) == endpoint->pid);
    if (!is_ours && strcmp(path, NAMELESS_SOCKET) == 0)
        error_set(error, ERROR_TARGET,
                  "the TMPDIR of process %u is too long for a socket, so it listens only inside its network "
                  "namespace; run jitstack there, with `nsenter --net --target %u`",
                  endpoint->pid, endpoint->pid);
    else if (channel == NO_CHANNEL && errno == ECONNREFUSED)
        error_set(error, ERROR_TARGET, "%s is a stale socket: no process listens on it",
                  printable(path).text);
    else if (channel == NO_CHANNEL && (errno == EACCES || errno == EPERM))
        error_set(error, ERROR_TARGET,
                  "no permission to connect to %s; run jitstack as the process's user or as %s",
                  printable(path).text, administrator());
    else if (channel == NO_CHANNEL)
        error_set(error, ERROR_TARGET, "cannot connect to %s: %s", printable(path).text, strerror(errno));
    else if (!is_ours)
        error_set(error, ERROR_TARGET, "%s belongs to another process than %u", printable(path).text,
                  endpoint->pid);
    else {
        endpoint->pid = channel_peer(channel);
        return channel;
    }
    channel_close(channel);
    return NO_CHANNEL;
}

static int take_connection(struct endpoint *endpoint, struct error *error)
{
    if (endpoint->socket.size > 0)
        return connect_to_socket(endpoint, error);
    while (endpoint->spare == NO_CHANNEL)
        if (!endpoint->waiter.await(endpoint->waiter.context, endpoint->listener, error) ||
            !endpoint_accept(endpoint))
            return NO_CHANNEL;
    int channel = endpoint->spare;
    endpoint->spare = NO_CHANNEL;
    return channel;
}

/* Reads no further, because a stream can follow. */
static bool receive(struct endpoint *endpoint, int channel, size_t size, struct buffer *message,
                    struct error *error)
{
    while (message->size < size) {
        size_t missing = size - message->size;
        if (!endpoint->waiter.await(endpoint->waiter.context, channel, error))
            return false;
        uint8_t *room = buffer_extend(message, missing);
        if (!room)
            return false;
        size_t got = channel_receive(channel, room, missing);
        message->size -= missing - got;
        if (got == 0)
            return error_set(error, ERROR_TARGET,
                             "the process closed the connection without an answer; it may have ended");
    }
    return true;
}

bool endpoint_command(struct endpoint *endpoint, struct buffer *message, struct reply *reply, int *stream,
                      struct error *error)
{
    if (endpoint->stand_in && !message->failed)
        return stand_in_command(endpoint->stand_in, buffer_bytes(message), reply, stream, error);
    int channel = message->failed ? NO_CHANNEL : take_connection(endpoint, error);
    if (channel == NO_CHANNEL)
        return false;
    channel_send(channel, buffer_bytes(message)); /* if this fails, so does the next */
    message->size = 0;
    bool ok = receive(endpoint, channel, PROTOCOL_HEADER_SIZE, message, error);
    size_t size = protocol_message_size(buffer_bytes(message));
    if (ok && size == 0)
        ok = error_set(error, ERROR_TARGET, "what answers there is not a .NET runtime");
    ok = ok && receive(endpoint, channel, size, message, error);
    *reply = protocol_decode_reply(buffer_bytes(message));
    message->size = 0;
    if (ok && stream && !reply->failure)
        *stream = channel;
    else
        channel_close(channel);
    return ok;
}
