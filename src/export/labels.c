#include "export/labels.h"

#include "base/escape.h"

#include <inttypes.h>

void write_process_label(struct buffer *out, enum escape_style style, const struct timeline *timeline,
                         uint32_t process)
{
    const struct process *found = timeline_process(timeline, process);
    buffer_text(out, "Process ");
    escape_text(out, style, found->name == NO_ID ? "?" : timeline_string(timeline, found->name));
    buffer_format(out, " (%" PRId64 ")", found->pid == NO_ID ? -1 : (int64_t)found->pid);
}

void write_thread_label(struct buffer *out, uint64_t tid)
{
    if (tid == UINT64_MAX)
        buffer_text(out, "Thread (-1)");
    else
        buffer_format(out, "Thread (%" PRIu64 ")", tid);
}

void write_named_thread_label(struct buffer *out, enum escape_style style, const struct timeline *timeline,
                              uint32_t process, uint64_t tid)
{
    const char *name = process == NO_ID ? "" : timeline_thread_name(timeline, process, tid);
    write_thread_label(out, tid);
    buffer_text(out, *name ? " " : "");
    escape_text(out, style, name);
}
