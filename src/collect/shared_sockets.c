#include "collect/shared_sockets.h"

#include "collect/endpoint.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/places.h"

#include <errno.h>

enum {
    ANSWER_WAIT_MS = 2000
};

/* 0 if the name was cut before the end of the id. */
static uint32_t pid_in_name(const char *name)
{
    if (strlen(name) <= strlen(RUNTIME_SOCKET_PREFIX))
        return 0;
    char *end;
    uint32_t pid = (uint32_t)strtoul(name + strlen(RUNTIME_SOCKET_PREFIX), &end, 10);
    return *end == '-' ? pid : 0;
}

static bool await_answer(void *context, int channel, struct error *error)
{
    (void)context;
    return channels_await(&channel, 1, ANSWER_WAIT_MS) || error_set(error, ERROR_TARGET, "no answer");
}

/* The runtime has joined the words with spaces. */
static bool keep_command_line(struct bytes utf16, struct buffer *words)
{
    struct text_converter converter = {0};
    bool ok = text_converter_init(&converter, &(struct error){0});
    if (ok)
        text_to_utf8(&converter, ENCODING_UTF16, utf16, words);
    text_converter_deinit(&converter);
    buffer_fill(words, 0, 1);
    for (size_t i = 0; !words->failed && i < words->size; i++)
        words->data[i] = words->data[i] == ' ' ? 0 : words->data[i];
    return ok && !words->failed;
}

/* Takes over the channel. .NET Core 3.1 lacks the command, and a process that is stopped does not answer. */
static bool ask_who_it_is(int channel, struct running_process *process)
{
    struct endpoint endpoint = {.waiter.await = await_answer, .listener = NO_CHANNEL, .spare = channel};
    struct buffer message = {0};
    struct reply reply;
    struct process_info info;
    protocol_encode_process_info(&message);
    bool has_answered = endpoint_command(&endpoint, &message, &reply, NULL, &(struct error){0}) &&
                        protocol_decode_process_info(&reply, &info);
    if (has_answered)
        process->own_pid = info.pid;
    bool ok =
        !message.failed && (!has_answered || keep_command_line(info.command_line, &process->command_line));
    buffer_deinit(&message);
    endpoint_deinit(&endpoint);
    return ok;
}

static bool is_known(const struct shared_socket_search *search, const char *path)
{
    struct file_status status;
    return search->known && path_get_status(path, &status) &&
           intern_find(search->known, &status.identity, sizeof status.identity) != NO_ID;
}

static bool visit_socket(struct shared_socket_search *search, struct dotnet_process *process)
{
    struct running_process *running = &process->running;
    const char *path = buffer_string(&process->socket);
    if (process->socket.failed || is_known(search, path))
        return !process->socket.failed;
    int channel = channel_connect(path);
    if (channel == NO_CHANNEL) {
        search->was_denied |= errno == EACCES && running->own_pid == search->own_pid;
        return true;
    }
    running->exists = true;
    running->pid = channel_peer(channel);
    return ask_who_it_is(channel, running) &&
           ((search->own_pid != 0 && running->own_pid != search->own_pid) ||
            search->visit(search->context, process));
}

bool shared_sockets_visit(struct shared_socket_search *search)
{
    if (is_windows_host())
        return true;
    struct buffer storage = {0};
    struct name_list entries = {0};
    const char *folder = temporary_folder(&storage);
    bool ok = !storage.failed && folder_list(folder, &entries);
    for (size_t i = 0; ok && i < entries.names.count; i++) {
        const char *name = entries.names.items[i];
        if (!is_runtime_socket_name(name))
            continue;
        struct dotnet_process process = {.running.own_pid = pid_in_name(name)};
        if (search->own_pid != 0 && process.running.own_pid != 0 &&
            process.running.own_pid != search->own_pid)
            continue;
        buffer_format(&process.socket, "%s/%s", folder, name);
        ok = visit_socket(search, &process);
        dotnet_process_deinit(&process);
    }
    name_list_deinit(&entries);
    buffer_deinit(&storage);
    return ok;
}
