#include "os/threads.h"

#include "os/folder.h"
#include "os/posix/posix.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

/* Its own id is 0 if it has gone. A kernel that does not count gives zeros, as for a thread that never ran.
 */
static struct thread_clock read_clock(uint32_t pid, uint32_t own_pid, uint32_t tid,
                                      const struct thread_clock *earlier, struct buffer *text)
{
    struct thread_clock clock = {.tid = tid};
    read_thread_file(pid, tid, "schedstat", text);
    char *rest;
    clock.running_ns = strtoull(buffer_string(text), &rest, 10);
    clock.ready_ns = strtoull(rest, NULL, 10);
    if (clock.running_ns == 0 && clock.ready_ns == 0)
        return clock;
    if (own_pid == pid) {
        clock.own_tid = tid;
    } else if (earlier && earlier->running_ns <= clock.running_ns) {
        clock.own_tid = earlier->own_tid;
    } else {
        read_thread_file(pid, tid, "status", text);
        clock.own_tid = innermost_id(buffer_string(text));
    }
    return clock;
}

bool threads_read_clocks(uint32_t pid, uint32_t own_pid, const struct thread_clock_list *earlier,
                         struct thread_clock_list *list)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%u/task", pid);
    struct name_list entries = {0};
    struct buffer text = {0};
    list->has_ready = true;
    bool ok = folder_list(folder, &entries);
    /* A listing can skip a thread while another ends. It would then seem new, with all its time. */
    for (size_t i = 0; ok && i < earlier->threads.count + entries.names.count; i++) {
        bool is_earlier = i < earlier->threads.count;
        uint32_t tid = is_earlier
                           ? earlier->threads.items[i].tid
                           : (uint32_t)strtoul(entries.names.items[i - earlier->threads.count], NULL, 10);
        const struct thread_clock *known = thread_clock_of(earlier, tid);
        if (known && !is_earlier)
            continue;
        struct thread_clock clock = read_clock(pid, own_pid, tid, known, &text);
        ok = clock.own_tid == 0 || thread_clock_list_add(list, clock);
    }
    ok = ok && !text.failed;
    buffer_deinit(&text);
    name_list_deinit(&entries);
    return ok;
}

/* Of its time namespace. */
static double monotonic_offset(uint32_t pid)
{
    static const char name[] = "monotonic";
    struct buffer text = {0};
    read_process_file(pid, "timens_offsets", &text);
    const char *line = strstr(buffer_string(&text), name);
    char *rest = NULL;
    double seconds = line ? (double)strtoll(line + strlen(name), &rest, 10) : 0;
    seconds += rest ? (double)strtoll(rest, NULL, 10) / 1e9 : 0;
    buffer_deinit(&text);
    return seconds;
}

double threads_clock_offset(uint32_t pid)
{
    return monotonic_offset(pid) - monotonic_offset((uint32_t)getpid());
}

double own_thread_seconds(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}
