#include "nettrace/threads.h"

#include "nettrace/blocks.h"

enum {
    MAX_ABSENCES = 3
};

void nettrace_threads_deinit(struct nettrace_threads *table)
{
    id_map_deinit(&table->by_key);
    vector_free(&table->threads);
    intern_deinit(&table->rows);
    *table = (struct nettrace_threads){.default_pid = table->default_pid};
}

struct nettrace_thread *nettrace_threads_get(struct nettrace_threads *table, uint64_t key)
{
    uint32_t index = id_map_get(&table->by_key, key);
    if (index != NO_ID)
        return &table->threads.items[index];
    if (!vector_push(&table->threads, (struct nettrace_thread){.tid = key, .pid = table->default_pid}) ||
        !id_map_put(&table->by_key, key, (uint32_t)table->threads.count - 1))
        return NULL;
    return vector_last(&table->threads);
}

void nettrace_thread_skip_to(struct nettrace_thread *thread, uint32_t sequence, struct file_health *health)
{
    /* Numbers wrap. A step back is a new thread that took the id of a dead one. */
    uint32_t lost = sequence - thread->sequence;
    if (lost <= INT32_MAX) {
        health->events_lost += lost;
        health->rundown_events_lost += thread->writes_rundown ? lost : 0;
    }
    thread->sequence = sequence;
}

static void read_thread_row(struct cursor *row, struct nettrace_thread *thread)
{
    while (cursor_left(row) > 0) {
        switch (cursor_u8(row)) {
        case THREAD_PROCESS_ID:
            thread->pid = (uint32_t)cursor_varuint(row);
            break;
        case THREAD_OS_ID:
            thread->tid = cursor_varuint(row);
            break;
        case THREAD_KEY_VALUE:
            cursor_counted(row);
            cursor_counted(row);
            break;
        case THREAD_NAME:
            thread->name = cursor_counted(row);
            break;
        default: /* its size is unknown */
            return;
        }
    }
}

bool nettrace_threads_define(struct nettrace_threads *table, struct cursor *in)
{
    while (cursor_left(in) > 0) {
        struct cursor row = cursor_over(cursor_bytes(in, cursor_u16(in)));
        uint64_t key = cursor_varuint(&row);
        if (!cursor_ok(&row)) {
            cursor_fail(in);
            break;
        }
        struct nettrace_thread *thread = nettrace_threads_get(table, key);
        if (!thread)
            return false;
        thread->pid = table->default_pid;
        thread->tid = NO_TID;
        thread->is_defined = true;
        uint32_t kept = intern_add(&table->rows, row.at, cursor_left(&row));
        if (kept == NO_ID)
            return false;
        row = cursor_over(intern_bytes(&table->rows, kept)); /* which outlives the block */
        thread->name = (struct bytes){0};
        read_thread_row(&row, thread);
        table->has_names |= thread->name.size > 0;
        /* A thread with no id is known by its index, which a copy of the row would not keep. */
        thread->row = thread->tid == NO_TID ? (struct bytes){0} : intern_bytes(&table->rows, kept);
        thread->tid = thread->tid == NO_TID ? key : thread->tid;
    }
    return true;
}

bool nettrace_threads_remove(struct nettrace_threads *table, struct cursor *in, struct file_health *health)
{
    while (cursor_left(in) > 0) {
        uint64_t key = cursor_varuint(in);
        uint32_t sequence = (uint32_t)cursor_varuint(in);
        if (!cursor_ok(in))
            break;
        struct nettrace_thread *thread = nettrace_threads_get(table, key);
        if (!thread)
            return false;
        nettrace_thread_skip_to(thread, sequence, health);
        *thread = (struct nettrace_thread){.tid = key, .pid = table->default_pid};
    }
    return true;
}

bool nettrace_threads_read_sequence_point(struct nettrace_threads *table, struct cursor *in, uint32_t version,
                                          uint32_t *flags, struct file_health *health)
{
    bool is_packed = version >= NETTRACE_TABLE_VERSION;
    cursor_skip(in, 8); /* time */
    *flags = is_packed ? cursor_u32(in) : 0;
    for (uint32_t count = cursor_u32(in); count > 0; count--) {
        uint64_t key = is_packed ? cursor_varuint(in) : cursor_u64(in);
        uint32_t sequence = is_packed ? (uint32_t)cursor_varuint(in) : cursor_u32(in);
        if (!cursor_ok(in))
            break;
        struct nettrace_thread *thread = nettrace_threads_get(table, key);
        if (!thread)
            return false;
        thread->absences = 0;
        if (sequence - thread->sequence <= INT32_MAX) /* the number is only a lower bound */
            nettrace_thread_skip_to(thread, sequence, health);
    }
    if (*flags & SEQUENCE_POINT_DROPS_THREADS)
        nettrace_threads_deinit(table);
    return true;
}

/* In these formats a thread's key is its id. */
bool nettrace_threads_forget_ended(struct nettrace_threads *table)
{
    for (size_t i = table->threads.count; i-- > 0;) {
        struct nettrace_thread *thread = &table->threads.items[i];
        if (thread->absences++ < MAX_ABSENCES)
            continue;
        id_map_remove(&table->by_key, thread->tid);
        *thread = table->threads.items[--table->threads.count];
        if (i < table->threads.count && !id_map_put(&table->by_key, thread->tid, (uint32_t)i))
            return false;
    }
    return true;
}
