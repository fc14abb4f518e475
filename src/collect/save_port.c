#include "collect/save_port.h"

#include "base/escape.h"
#include "base/text.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/places.h"
#include "os/running.h"

#include <errno.h>
#include <string.h>

enum {
    SILENCE_SECONDS = 5,
    MAX_ANSWER_SIZE = 65536,
    STOPPED_CHECK_MS = 1000,
};

static const char REQUEST[] = "save\n";

static const char *port_path(struct buffer *path, const char *folder, uint32_t pid)
{
    path->size = 0;
    if (!is_windows_host())
        buffer_format(path, "%s/", folder);
    buffer_format(path, "jitstack-save-%u", pid);
    return buffer_string(path);
}

static bool remove_socket(void *context)
{
    path_remove(buffer_string(context));
    return false;
}

bool save_port_open(struct save_port *port, struct error *error)
{
    struct buffer folder = {0};
    const char *path = port_path(&port->path, temporary_folder(&folder), own_process_id());
    port->listener = port->path.failed ? NO_CHANNEL : channel_listen(path);
    port->is_open = port->listener != NO_CHANNEL;
    if (port->is_open)
        helper_start(&port->cleaner, &(int){NO_FILE}, remove_socket, &port->path);
    else
        error_from_errno(error, "listen for `jitstack save` on", path);
    buffer_deinit(&folder);
    return port->is_open;
}

void save_port_close(struct save_port *port)
{
    for (size_t i = 0; i < port->client_count; i++)
        channel_close(port->clients[i].channel);
    if (port->is_open)
        channel_stop_listening(port->listener, buffer_string(&port->path));
    helper_release(&port->cleaner);
    buffer_deinit(&port->path);
    *port = (struct save_port){0};
}

static void drop_client(struct save_port *port, size_t index)
{
    channel_close(port->clients[index].channel);
    port->clients[index] = port->clients[--port->client_count];
}

/* False if the client is to be dropped. */
static bool hear(struct save_client *client)
{
    if (!channels_await(&client->channel, 1, 0))
        return steady_seconds() - client->came_at < SILENCE_SECONDS;
    char text[sizeof REQUEST] = "";
    channel_receive(client->channel, text, sizeof text - 1);
    client->state = CLIENT_ASKING;
    return strcmp(text, REQUEST) == 0;
}

bool save_port_look(struct save_port *port)
{
    while (port->is_open && port->client_count < MAX_SAVE_CLIENTS && channels_await(&port->listener, 1, 0)) {
        int channel = channel_accept(&port->listener, buffer_string(&port->path));
        if (channel == NO_CHANNEL)
            break;
        port->clients[port->client_count++] = (struct save_client){channel, CLIENT_SILENT, steady_seconds()};
    }
    bool is_asked = false;
    for (size_t i = port->client_count; i-- > 0;) {
        if (port->clients[i].state == CLIENT_SILENT && !hear(&port->clients[i]))
            drop_client(port, i);
        else
            is_asked |= port->clients[i].state == CLIENT_ASKING;
    }
    return is_asked;
}

void save_port_begin_serving(struct save_port *port)
{
    for (size_t i = 0; i < port->client_count; i++)
        if (port->clients[i].state == CLIENT_ASKING)
            port->clients[i].state = CLIENT_BEING_SERVED;
}

void save_port_answer(struct save_port *port, enum client_state state, bool is_saved, const char *text)
{
    struct buffer answer = {0};
    buffer_format(&answer, "%c%s", is_saved ? '+' : '-', text);
    for (size_t i = port->client_count; i-- > 0;) {
        if (port->clients[i].state != state)
            continue;
        channel_send(port->clients[i].channel, buffer_bytes(&answer));
        drop_client(port, i);
    }
    buffer_deinit(&answer);
}

/* Another process may have taken the name. */
static int connect_to_recorder(const char *folder, uint32_t own_pid, uint32_t pid)
{
    struct buffer path = {0};
    int channel = channel_connect(port_path(&path, folder, own_pid));
    buffer_deinit(&path);
    if (channel == NO_CHANNEL || channel_peer(channel) == pid)
        return channel;
    channel_close(channel);
    errno = ECONNREFUSED;
    return NO_CHANNEL;
}

static bool find_only_recorder(uint32_t *pid, struct error *error)
{
    struct pid_list all = {0};
    struct buffer folder = {0};
    struct buffer found = {0};
    size_t count = 0;
    bool ok = running_list(&all);
    for (size_t i = 0; ok && i < all.pids.count; i++) {
        int channel = connect_to_recorder(temporary_folder(&folder), all.pids.items[i], all.pids.items[i]);
        if (channel == NO_CHANNEL)
            continue;
        channel_close(channel);
        *pid = all.pids.items[i];
        buffer_format(&found, "%s%u", count++ ? ", " : "", *pid);
    }
    if (ok && count == 0)
        ok =
            error_set(error, ERROR_TARGET,
                      "no recorder of this user takes requests; start one with `jitstack collect --keep-last "
                      "30s ...`%s",
                      is_windows_host() ? "" : ", or give the process id of one that has another TMPDIR");
    else if (ok && count > 1)
        ok = error_set(error, ERROR_TARGET, "several recorders are running; give the process id of one: %s",
                       buffer_string(&found));
    buffer_deinit(&found);
    buffer_deinit(&folder);
    vector_free(&all.pids);
    return ok;
}

static int reach_recorder(uint32_t pid, struct error *error)
{
    struct running_process process;
    bool is_read = running_process_read(&process, pid);
    int channel = is_read && process.exists
                      ? connect_to_recorder(buffer_string(&process.temporary_folder), process.own_pid, pid)
                      : NO_CHANNEL;
    if (is_read && !process.exists)
        error_set(error, ERROR_TARGET, "no process has the id %u", pid);
    else if (is_read && channel == NO_CHANNEL && (process.is_hidden || errno == EACCES))
        error_set(error, ERROR_TARGET, "no permission to ask process %u; run jitstack as its user or as %s",
                  pid, administrator());
    else if (is_read && channel == NO_CHANNEL)
        error_set(error, ERROR_TARGET,
                  "process %u takes no requests; give the id of a `jitstack collect` that has --keep-last, "
                  "--max-size or a trigger, not that of the process that it records",
                  pid);
    running_process_deinit(&process);
    return channel;
}

static bool receive_answer(int channel, uint32_t pid, struct buffer *answer, struct error *error)
{
    char chunk[1024];
    for (size_t size = 1; size > 0 && answer->size < MAX_ANSWER_SIZE && !answer->failed;) {
        if (channels_await(&channel, 1, STOPPED_CHECK_MS)) {
            size = channel_receive(channel, chunk, sizeof chunk);
            buffer_append(answer, chunk, size);
        } else if (running_state_of(pid).is_stopped) {
            return error_set(error, ERROR_TARGET,
                             "the recorder is stopped; it will save when it is continued");
        }
    }
    return !answer->failed;
}

bool request_save(uint32_t recorder_pid, struct buffer *path, struct error *error)
{
    if (recorder_pid == 0 && !find_only_recorder(&recorder_pid, error))
        return false;
    int channel = reach_recorder(recorder_pid, error);
    if (channel == NO_CHANNEL)
        return false;
    struct buffer answer = {0};
    channel_send(channel, bytes_of(REQUEST));
    bool ok = receive_answer(channel, recorder_pid, &answer, error);
    const char *text = buffer_string(&answer);
    if (ok && text[0] == '+')
        buffer_text(path, text + 1);
    else if (ok)
        ok = error_set(error, ERROR_TARGET, "%s",
                       text[0] == '-' ? printable(text + 1).text : "the recorder ended before it had saved");
    channel_close(channel);
    buffer_deinit(&answer);
    return ok && !path->failed;
}
