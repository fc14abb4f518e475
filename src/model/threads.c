#include "model/threads.h"

#include "base/search.h"

void thread_table_deinit(struct thread_table *table)
{
    vector_free(&table->records);
    vector_free(&table->names);
}

bool thread_table_add(struct thread_table *table, struct thread_record record)
{
    record.order = (uint32_t)table->records.count;
    return vector_push(&table->records, record);
}

bool thread_table_add_name(struct thread_table *table, struct thread_name name)
{
    name.order = (uint32_t)table->names.count;
    return vector_push(&table->names, name);
}

static int compare_names(const void *left, const void *right)
{
    const struct thread_name *a = left;
    const struct thread_name *b = right;
    return a->tid != b->tid     ? COMPARE(a->tid, b->tid)
           : a->pid != b->pid   ? COMPARE(a->pid, b->pid)
           : a->time != b->time ? COMPARE(a->time, b->time)
                                : COMPARE(a->order, b->order);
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
    vector_sort(&table->names, compare_names);
}

static size_t count_records_until(const struct thread_table *table, uint64_t tid, int64_t time)
{
    const struct thread_record *records = table->records.items;
    size_t count;
    COUNT_LEADING(count, table->records.count, i,
                  records[i].tid < tid || (records[i].tid == tid && records[i].time <= time));
    return count;
}

uint32_t thread_table_find_pid(const struct thread_table *table, uint64_t tid, int64_t time)
{
    const struct thread_record *records = table->records.items;
    size_t low = count_records_until(table, tid, time);
    const struct thread_record *before = low > 0 && records[low - 1].tid == tid ? &records[low - 1] : NULL;
    bool reaches_back = low < table->records.count && records[low].tid == tid && !records[low].is_start;
    /* A thread runs a little after its exit event, so that event still counts if nothing better follows. */
    if (before && !(before->is_exit && reaches_back))
        return before->pid;
    return reaches_back ? records[low].pid : NO_ID;
}

struct time_span thread_table_span_of_pid(const struct thread_table *table, uint64_t tid, int64_t time)
{
    const struct thread_record *records = table->records.items;
    size_t next = count_records_until(table, tid, time);
    return (struct time_span){next > 0 && records[next - 1].tid == tid ? records[next - 1].time : INT64_MIN,
                              next < table->records.count && records[next].tid == tid ? records[next].time
                                                                                      : INT64_MAX};
}

bool thread_table_find_life(const struct thread_table *table, uint64_t tid, int64_t time, uint32_t *pid)
{
    const struct thread_record *records = table->records.items;
    size_t next = count_records_until(table, tid, time);
    const struct thread_record *before = next > 0 && records[next - 1].tid == tid ? &records[next - 1] : NULL;
    if (before && (!before->is_exit || before->time == time)) {
        *pid = before->pid;
        return true;
    }
    /* After an exit, a later record is of a thread whose start is missing, so it may have come later. */
    if (before || next == table->records.count || records[next].tid != tid || records[next].is_start)
        return false;
    *pid = records[next].pid;
    return true;
}

uint32_t thread_table_find_name(const struct thread_table *table, uint32_t pid, uint64_t tid,
                                struct time_span span)
{
    const struct thread_name *names = table->names.items;
    struct thread_name wanted = {.tid = tid, .time = span.from, .pid = pid};
    size_t first = count_items_before(names, table->names.count, sizeof *names, &wanted, compare_names);
    uint32_t name = NO_ID;
    uint32_t earlier_name = NO_ID;
    bool has_earlier_thread = false;
    for (size_t i = first; i < table->names.count; i++) {
        if (names[i].tid != tid || names[i].pid != pid || names[i].time >= span.until)
            break;
        if (i > first && names[i].is_start && names[i].time != names[i - 1].time) {
            if (has_earlier_thread && earlier_name != name)
                return NO_ID;
            has_earlier_thread = true;
            earlier_name = name;
            name = NO_ID;
        }
        if (names[i].name != NO_ID)
            name = names[i].name;
    }
    return has_earlier_thread && earlier_name != name ? NO_ID : name;
}
