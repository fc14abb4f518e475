#include "decode/perf_events.h"

/* A record of the kernel's has no room for a longer text than its size can tell. */
static void write_text(struct bytes text, struct buffer *out)
{
    buffer_integer(out, text.size, 2);
    buffer_append(out, text.data, text.size);
}

static struct bytes read_text(struct cursor *in)
{
    return cursor_bytes(in, cursor_u16(in));
}

void encode_linux_mapping(const struct linux_mapping *mapping, struct buffer *out)
{
    buffer_integer(out, mapping->start, 8);
    buffer_integer(out, mapping->size, 8);
    buffer_integer(out, mapping->file_offset, 8);
    buffer_integer(out, mapping->inode, 8);
    write_text(mapping->build_id, out);
    write_text(mapping->path, out);
}

struct linux_mapping decode_linux_mapping(const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    struct linux_mapping mapping = {.start = cursor_u64(&in)};
    mapping.size = cursor_u64(&in);
    mapping.file_offset = cursor_u64(&in);
    mapping.inode = cursor_u64(&in);
    mapping.build_id = read_text(&in);
    mapping.path = read_text(&in);
    return mapping;
}

void encode_linux_fork(const struct linux_task *task, struct buffer *out)
{
    buffer_integer(out, task->parent_pid, 4);
    buffer_integer(out, task->parent_tid, 4);
}

void encode_linux_name(const struct linux_task *task, struct buffer *out)
{
    write_text(task->name, out);
    buffer_integer(out, task->is_exec, 1);
}

struct linux_task decode_linux_task(const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    struct linux_task task = {0};
    if (event->type->id == LINUX_PERF_FORK) {
        task.parent_pid = cursor_u32(&in);
        task.parent_tid = cursor_u32(&in);
    } else {
        task.name = read_text(&in);
        task.is_exec = cursor_u8(&in);
    }
    return task;
}
