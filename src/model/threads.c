#include "model/threads.h"

#include "base/search.h"

void thread_table_deinit(struct thread_table *table)
{
    vector_free(&table->records);
}

bool thread_table_add(struct thread_table *table, struct thread_record record)
{
    record.order = (uint32_t)table->records.count;
    return vector_push(&table->records, record);
}

static int compare_records(const void *left, const void *right)
{
    const struct thread_record *a = left;
    const struct thread_record *b = right;
    if (a->tid != b->tid)
        return COMPARE(a->tid, b->tid);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

void thread_table_seal(struct thread_table *table)
{
    vector_sort(&table->records, compare_records);
}

uint32_t thread_table_find_pid(const struct thread_table *table, uint64_t tid, int64_t time)
{
    const struct thread_record *records = table->records.items;
    size_t low;
    COUNT_LEADING(low, table->records.count, i,
                  records[i].tid < tid || (records[i].tid == tid && records[i].time <= time));
    const struct thread_record *before = low > 0 && records[low - 1].tid == tid ? &records[low - 1] : NULL;
    bool reaches_back = low < table->records.count && records[low].tid == tid && !records[low].is_start;
    /* A thread runs a little after its exit event, so that event still counts if nothing better follows. */
    if (before && !(before->is_exit && reaches_back))
        return before->pid;
    return reaches_back ? records[low].pid : NO_ID;
}
