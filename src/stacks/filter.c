#include "stacks/filter.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

static bool is_called(const char *wanted, const char *name)
{
    return *name &&
           (text_equal_folded(bytes_of(wanted), name) || text_equal_folded(path_module_name(wanted), name));
}

static bool is_id(const char *wanted, uint32_t pid)
{
    char digits[12];
    snprintf(digits, sizeof digits, "%u", pid);
    return strcmp(wanted, digits) == 0;
}

bool filter_takes_process(const struct filter *filter, const struct timeline *timeline, uint32_t process)
{
    const struct process *found = timeline_process(timeline, process);
    for (size_t i = 0; i < filter->process_count; i++) {
        const char *wanted = filter->processes[i];
        if (is_id(wanted, found->pid) || (found->host_pid != 0 && is_id(wanted, found->host_pid)) ||
            is_called(wanted, timeline_string(timeline, found->name)) ||
            is_called(wanted, timeline_string(timeline, found->other_name)))
            return true;
    }
    return filter->process_count == 0;
}

bool filter_takes_thread(const struct filter *filter, const struct timeline *timeline, uint32_t process,
                         uint64_t tid)
{
    for (size_t i = 0; i < filter->thread_count; i++)
        if (filter->threads[i] == tid)
            return true;
    for (size_t i = 0; process != NO_ID && i < filter->thread_name_count; i++)
        if (text_equal_folded(bytes_of(filter->thread_names[i]),
                              timeline_thread_name(timeline, process, tid)))
            return true;
    return !filter_picks_threads(filter);
}

bool filter_takes_thread_at(const struct filter *filter, const struct timeline *timeline, uint32_t pid,
                            uint64_t tid, int64_t time)
{
    uint32_t process =
        filter->thread_name_count > 0 ? process_table_find(&timeline->processes, pid, time) : NO_ID;
    return filter_takes_thread(filter, timeline, process, tid);
}
