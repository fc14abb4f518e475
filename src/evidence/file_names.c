#include "evidence/file_names.h"

#include "base/search.h"

void file_names_deinit(struct file_names *table)
{
    vector_free(&table->records);
    intern_deinit(&table->names);
}

bool file_names_add_event(struct file_names *table, const struct event *event)
{
    struct object_name named;
    if (!decode_object_name(event, &named) || named.kind != OBJECT_FILE || named.name.size == 0)
        return true;
    struct file_name_record record = {
        named.address, event->time, intern_add(&table->names, named.name.data, named.name.size), named.reach};
    table->is_sorted = false;
    return record.name != NO_ID && vector_push(&table->records, record);
}

static int compare_records(const void *left, const void *right)
{
    /* At one instant, a key is given up before it is taken again. */
    static const int ranks[] = {[NAME_UNTIL_NOW] = 0, [NAME_FROM_NOW] = 1, [NAME_AROUND_NOW] = 2};
    const struct file_name_record *a = left;
    const struct file_name_record *b = right;
    return a->key != b->key       ? COMPARE(a->key, b->key)
           : a->time != b->time   ? COMPARE(a->time, b->time)
           : a->reach != b->reach ? COMPARE(ranks[a->reach], ranks[b->reach])
                                  : COMPARE(a->name, b->name);
}

struct bytes file_names_find(struct file_names *table, uint64_t key, int64_t time)
{
    if (!table->is_sorted)
        vector_sort(&table->records, compare_records);
    table->is_sorted = true;
    const struct file_name_record *records = table->records.items;
    size_t next;
    COUNT_LEADING(next, table->records.count, i,
                  records[i].key < key || (records[i].key == key && records[i].time <= time));
    uint32_t before = NO_ID;
    uint32_t after = NO_ID;
    if (next > 0 && records[next - 1].key == key &&
        (records[next - 1].reach != NAME_UNTIL_NOW || records[next - 1].time == time))
        before = records[next - 1].name;
    if (next < table->records.count && records[next].key == key && records[next].reach != NAME_FROM_NOW)
        after = records[next].name;
    if (before != NO_ID && records[next - 1].time == time)
        after = before;
    uint32_t name = before == NO_ID ? after : after == NO_ID || after == before ? before : NO_ID;
    return name == NO_ID ? (struct bytes){0} : intern_bytes(&table->names, name);
}
