#include "model/processes.h"

#include "base/search.h"

void process_table_deinit(struct process_table *table)
{
    vector_free(&table->records);
    vector_free(&table->processes);
    id_map_deinit(&table->first_by_pid);
}

bool process_table_add(struct process_table *table, struct process_record record)
{
    record.order = (uint32_t)table->records.count;
    return vector_push(&table->records, record);
}

static int compare_records(const void *left, const void *right)
{
    const struct process_record *a = left;
    const struct process_record *b = right;
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool add_process(struct process_table *table, uint32_t pid, int64_t start)
{
    struct process process = {
        .pid = pid,
        .parent_pid = NO_ID,
        .ancestor_pid = NO_ID,
        .name = NO_ID,
        .other_name = NO_ID,
        .command_line = NO_ID,
        .owns_pid = {start, INT64_MAX},
        .start_time = INT64_MIN,
        .exit_time = INT64_MAX,
        .recorded = {INT64_MIN, INT64_MAX},
        .knows_precompiled_code_until = INT64_MIN,
    };
    if (start != INT64_MIN)
        vector_last(&table->processes)->owns_pid.until = start;
    else if (!id_map_put(&table->first_by_pid, pid, (uint32_t)table->processes.count))
        return false;
    return vector_push(&table->processes, process);
}

/* When the record's process took over the id from `current`; INT64_MIN if it is that same process. */
static int64_t takeover_time(const struct process *current, const struct process_record *record)
{
    if (record->news == PROCESS_STARTED) /* two kernel sessions report one start twice */
        return current->owns_pid.from == record->time ? INT64_MIN : record->time;
    if (record->news == PROCESS_ACTIVE)
        return current->exit_time < record->time ? record->time : INT64_MIN;
    if (record->key == 0 || current->key == 0 || record->key == current->key)
        return INT64_MIN;
    return current->exit_time < record->time ? current->exit_time + 1 : record->time; /* its start was lost */
}

static void add_name(struct process *process, uint32_t name, bool is_preferred)
{
    if (name == NO_ID || name == process->name)
        return;
    uint32_t other = name;
    if (is_preferred || process->name == NO_ID) {
        other = process->name;
        process->name = name;
    }
    if (process->other_name == NO_ID || process->other_name == process->name)
        process->other_name = other;
}

static void describe(struct process *process, const struct process_record *record)
{
    process->is_recorded = true;
    process->is_defunct |= record->is_defunct;
    process->is_single_file |= record->is_single_file;
    add_name(process, record->name, record->news != PROCESS_DESCRIBED);
    add_name(process, record->other_name, false);
    if (record->command_line != NO_ID && process->command_line == NO_ID)
        process->command_line = record->command_line;
    if (record->parent_pid != NO_ID)
        process->parent_pid = process->ancestor_pid = record->parent_pid;
    if (record->key != 0)
        process->key = record->key;
    process->is_traced_from_start |= record->news == PROCESS_STARTED;
    if (record->news == PROCESS_STARTED)
        process->start_time = record->time;
    if (record->news == PROCESS_EXITED)
        process->exit_time = record->time;
    if (record->noted_exit.is_noted)
        process->noted_exit = record->noted_exit;
    if (record->has_exit_code) {
        process->has_exit_code = true;
        process->exit_code = record->exit_code;
    }
}

/* What has the id long after an exit is another process, even if nothing records its start. */
static bool release_pid(struct process_table *table, int64_t next_start, int64_t grace_ticks)
{
    const struct process *last = vector_last(&table->processes);
    return last->exit_time >= next_start - grace_ticks ||
           add_process(table, last->pid, last->exit_time + grace_ticks);
}

bool process_table_seal(struct process_table *table, int64_t grace_ticks)
{
    vector_sort(&table->records, compare_records);
    for (size_t i = 0; i < table->records.count; i++) {
        const struct process_record *record = &table->records.items[i];
        /* Every id gets an owner from the beginning, so that a start never takes over earlier events. */
        if ((i == 0 || record[-1].pid != record->pid) && !add_process(table, record->pid, INT64_MIN))
            return false;
        int64_t start = takeover_time(vector_last(&table->processes), record);
        if (start != INT64_MIN &&
            !(release_pid(table, start, grace_ticks) && add_process(table, record->pid, start)))
            return false;
        if (record->news != PROCESS_ACTIVE)
            describe(vector_last(&table->processes), record);
        if ((i + 1 == table->records.count || record[1].pid != record->pid) &&
            !release_pid(table, INT64_MAX, grace_ticks))
            return false;
    }
    struct process *processes = table->processes.items;
    for (size_t i = table->processes.count; i-- > 1;)
        if (processes[i - 1].pid == processes[i].pid)
            processes[i - 1].later_owners = processes[i].later_owners + 1;
    vector_free(&table->records);
    return true;
}

uint32_t process_table_find(const struct process_table *table, uint32_t pid, int64_t time)
{
    uint32_t first = id_map_get(&table->first_by_pid, pid);
    if (first == NO_ID)
        return NO_ID;
    const struct process *owners = &table->processes.items[first];
    size_t earlier;
    COUNT_LEADING(earlier, owners->later_owners, i, time >= owners[i].owns_pid.until);
    return first + (uint32_t)earlier;
}

uint32_t process_table_get(struct process_table *table, uint32_t pid, int64_t time)
{
    uint32_t index = process_table_find(table, pid, time);
    if (index == NO_ID && add_process(table, pid, INT64_MIN))
        return (uint32_t)table->processes.count - 1;
    return index;
}
