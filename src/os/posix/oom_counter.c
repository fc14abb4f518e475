#include "os/posix/oom_counter.h"

#include "os/file.h"
#include "os/posix/posix.h"

#include <stdlib.h>
#include <string.h>

bool oom_counter_read(const struct oom_counter *counter, uint64_t *count)
{
    static const char key[] = "\noom_kill ";
    char text[16384];
    size_t size = 1;
    const char *line = NULL;
    text[0] = '\n';
    for (int64_t got;
         counter->file != NO_FILE && !(line && strchr(line + 1, '\n')) &&
         (got = file_read_some(counter->file, size - 1, text + size, sizeof text - size - 1)) > 0;) {
        size += (size_t)got;
        text[size] = 0;
        line = strstr(text, key);
    }
    if (line)
        *count = strtoull(line + strlen(key), NULL, 10);
    return line;
}

static struct oom_counter open_counter(const char *path)
{
    struct oom_counter counter = {.file = open(path, O_RDONLY | O_CLOEXEC)};
    if (!oom_counter_read(&counter, &counter.accounted_for)) {
        file_close(counter.file);
        counter.file = NO_FILE;
    }
    counter.last_seen = counter.accounted_for;
    return counter;
}

struct oom_counter oom_counter_of_cgroup(uint32_t pid)
{
    struct buffer groups = {0};
    struct buffer path = {0};
    buffer_text(&groups, "\n");
    read_process_file(pid, "cgroup", &groups);
    const char *first_version = strstr(buffer_string(&groups), ":memory:");
    const char *line = first_version ? first_version : strstr(buffer_string(&groups), "\n0::");
    const char *group = line ? strchr(line, '/') : NULL;
    /* A group outside this process's cgroup namespace has a path that starts with "/..". */
    if (group && strncmp(group, "/..", 3) != 0)
        buffer_format(&path, "/sys/fs/cgroup%s%.*s/memory.%s", first_version ? "/memory" : "",
                      (int)strcspn(group, "\n"), group, first_version ? "oom_control" : "events");
    struct oom_counter counter = open_counter(buffer_string(&path));
    buffer_deinit(&path);
    buffer_deinit(&groups);
    return counter;
}

struct oom_counter oom_counter_of_machine(void)
{
    return open_counter("/proc/vmstat");
}
