/* A runtime listens on TMPDIR/dotnet-diagnostic-ID-START-socket, with its id and its start time as it sees
 * them. The name is cut to fit a socket's address. With a TMPDIR of 95 characters or more it is empty, which
 * on Linux is an address outside the file system. */
#include "base/id_map.h"
#include "base/text.h"
#include "os/channel.h"
#include "os/folder.h"
#include "os/posix/posix.h"
#include "os/process_root.h"
#include "os/running.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    ADDRESS_SIZE = 108,
    IS_LISTENING = 0x10000,
};

/* The inodes of the sockets that the process has open. */
static bool list_open_sockets(uint32_t pid, struct id_map *inodes)
{
    static const char prefix[] = "socket:[";
    char path[64];
    struct name_list files = {0};
    snprintf(path, sizeof path, "/proc/%u/fd", pid);
    bool ok = folder_list(path, &files);
    for (size_t i = 0; ok && i < files.names.count; i++) {
        char link[40] = {0};
        snprintf(path, sizeof path, "/proc/%u/fd/%s", pid, files.names.items[i]);
        if (readlink(path, link, sizeof link - 1) > 0 && strncmp(link, prefix, strlen(prefix)) == 0)
            ok = id_map_put(inodes, strtoull(link + strlen(prefix), NULL, 10), 0);
    }
    name_list_deinit(&files);
    return ok;
}

/* SLOT: REFERENCES PROTOCOL FLAGS TYPE STATE INODE ADDRESS. NULL unless it is one of those, and listens. */
static const char *listening_address(char *line, const struct id_map *inodes)
{
    enum {
        FLAGS = 2,
        INODE = 5
    };
    char *at = line + strcspn(line, " ");
    uint64_t fields[INODE + 1];
    for (int i = 0; i <= INODE; i++)
        fields[i] = strtoull(at, &at, i == INODE ? 10 : 16);
    return *at == ' ' && fields[FLAGS] & IS_LISTENING && id_map_get(inodes, fields[INODE]) != NO_ID ? at + 1
                                                                                                    : NULL;
}

static bool take_if_runtime_socket(uint32_t pid, const char *address, struct buffer *socket)
{
    if (strspn(address, "@") == ADDRESS_SIZE) /* the table shows a NUL as @ */
        buffer_text(socket, NAMELESS_SOCKET);
    if (!is_runtime_socket_name(path_base_name(address)))
        return true;
    bool ok = process_root_resolve(pid, address, socket);
    if (!path_exists(buffer_string(socket)))
        socket->size = 0;
    return ok;
}

/* The kernel knows the name even if it was cut, or made from a start time or a TMPDIR that we do not see. */
static bool ask_kernel(uint32_t pid, struct buffer *socket)
{
    struct id_map inodes = {0};
    struct buffer table = {0};
    bool ok = list_open_sockets(pid, &inodes);
    if (inodes.count > 0)
        read_process_file(pid, "net/unix", &table);
    buffer_fill(&table, 0, 1);
    ok = ok && !table.failed;
    for (char *line = (char *)table.data, *end; ok && socket->size == 0 && (end = strchr(line, '\n'));
         line = end + 1) {
        *end = 0;
        const char *address = listening_address(line, &inodes);
        ok = !address || take_if_runtime_socket(pid, address, socket);
    }
    buffer_deinit(&table);
    id_map_deinit(&inodes);
    return ok && !socket->failed;
}

/* Processes of two containers that share a folder can have the same id and start time. */
static bool is_of_another_process(uint32_t pid, const char *socket)
{
    if (running_has_runtime(pid))
        return false;
    int channel = channel_connect(socket);
    bool is_other = channel == NO_CHANNEL ? errno == ECONNREFUSED : channel_peer(channel) != pid;
    channel_close(channel);
    return is_other;
}

static bool try_usual_name(const struct running_process *process, const char *folder, struct buffer *socket)
{
    buffer_format(socket, "%s/" RUNTIME_SOCKET_PREFIX "%u-%" PRIu64 "-socket", folder, process->own_pid,
                  process->start_ticks);
    if (!process->exists || !path_exists(buffer_string(socket)) ||
        is_of_another_process(process->pid, buffer_string(socket)))
        socket->size = 0;
    return !socket->failed;
}

/* Another container can have a process of the same id, so only a refused connection shows staleness. */
static bool look_for_stale(const struct running_process *process, const char *folder, bool *is_stale)
{
    char prefix[48];
    snprintf(prefix, sizeof prefix, RUNTIME_SOCKET_PREFIX "%u-", process->own_pid);
    struct name_list entries = {0};
    struct buffer path = {0};
    bool ok = folder_list(folder, &entries);
    for (size_t i = 0; ok && i < entries.names.count; i++) {
        if (strncmp(entries.names.items[i], prefix, strlen(prefix)) != 0)
            continue;
        path.size = 0;
        buffer_format(&path, "%s/%s", folder, entries.names.items[i]);
        ok = !path.failed;
        int channel = ok ? channel_connect(buffer_string(&path)) : NO_CHANNEL;
        *is_stale |= channel == NO_CHANNEL && errno == ECONNREFUSED;
        channel_close(channel);
    }
    buffer_deinit(&path);
    name_list_deinit(&entries);
    return ok;
}

bool running_find_socket(struct running_process *process, struct buffer *socket, bool *is_stale)
{
    /* Ours too, in case the process's own way there is closed to us. */
    struct buffer storage = {0};
    const char *folders[] = {buffer_string(&process->temporary_folder), temporary_folder(&storage)};
    bool ok = !storage.failed;
    for (size_t i = 0; ok && socket->size == 0 && i < COUNT_OF(folders); i++)
        ok = try_usual_name(process, folders[i], socket);
    if (ok && socket->size == 0 && process->owner_pid == 0 && process->has_several_threads &&
        running_has_runtime(process->pid))
        ok = ask_kernel(process->pid, socket);
    for (size_t i = 0; ok && is_stale && socket->size == 0 && i < COUNT_OF(folders); i++)
        ok = look_for_stale(process, folders[i], is_stale);
    buffer_deinit(&storage);
    return ok;
}
