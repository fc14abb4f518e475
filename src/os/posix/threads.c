#include "os/threads.h"

#include "os/folder.h"
#include "os/posix/posix.h"

#include <stdio.h>
#include <string.h>

static void read_thread_file(uint32_t pid, uint32_t tid, const char *name, struct buffer *text)
{
    char path[64];
    snprintf(path, sizeof path, "task/%u/%s", tid, name);
    text->size = 0;
    read_process_file(pid, path, text);
}

/* Its name is empty if it has gone. */
static struct running_thread read_thread(uint32_t pid, uint32_t own_pid, uint32_t tid, struct buffer *text)
{
    struct running_thread thread = {.own_tid = tid};
    if (own_pid != pid) {
        read_thread_file(pid, tid, "status", text);
        thread.own_tid = innermost_id(buffer_string(text));
    }
    read_thread_file(pid, tid, "comm", text);
    if (thread.own_tid != 0 && text->size > 0)
        thread.name = (struct bytes){text->data, text->size - 1}; /* without the line's end */
    return thread;
}

bool threads_visit(uint32_t pid, uint32_t own_pid, bool (*visit)(void *context, struct running_thread thread),
                   void *context)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%u/task", pid);
    struct name_list entries = {0};
    struct buffer text = {0};
    struct running_thread thread = read_thread(pid, own_pid, pid, &text);
    bool ok = thread.name.size == 0 || (visit(context, thread) && folder_list(folder, &entries));
    for (size_t i = 0; ok && i < entries.names.count; i++) {
        uint32_t tid = (uint32_t)strtoul(entries.names.items[i], NULL, 10);
        if (tid == pid)
            continue;
        thread = read_thread(pid, own_pid, tid, &text);
        ok = thread.name.size == 0 || visit(context, thread);
    }
    ok = ok && !text.failed;
    buffer_deinit(&text);
    name_list_deinit(&entries);
    return ok;
}
