/* Which process a thread id belonged to at a time, and its name. Kernel samples give only the id. */
#ifndef JITSTACK_MODEL_THREADS_H
#define JITSTACK_MODEL_THREADS_H

#include "base/vector.h"
#include "model/time_span.h"

struct thread_record {
    uint64_t tid;
    int64_t time;
    uint32_t pid;
    uint32_t order;
    bool is_start;
    bool is_exit;
};

struct thread_name {
    uint64_t tid;
    int64_t time;
    uint32_t pid;
    uint32_t name; /* in the timeline's strings, or NO_ID */
    uint32_t order;
    bool is_start; /* of the thread, so earlier names were another's */
};

struct thread_table {
    VECTOR(struct thread_record) records;
    VECTOR(struct thread_name) names;
};

void thread_table_deinit(struct thread_table *table);
bool thread_table_add(struct thread_table *table, struct thread_record record);
bool thread_table_add_name(struct thread_table *table, struct thread_name name);
void thread_table_seal(struct thread_table *table);

/* The process id, or NO_ID. */
uint32_t thread_table_find_pid(const struct thread_table *table, uint64_t tid, int64_t time);

/* The time around that one over which the answer stays the same. */
struct time_span thread_table_span_of_pid(const struct thread_table *table, uint64_t tid, int64_t time);

/* True only if the records show a thread of that id alive at that time, which includes its exit's instant. */
bool thread_table_find_life(const struct thread_table *table, uint64_t tid, int64_t time, uint32_t *pid);

/* The thread's last name within `span`. NO_ID if it has none, or if threads of different names had the id. */
uint32_t thread_table_find_name(const struct thread_table *table, uint32_t pid, uint64_t tid,
                                struct time_span span);

#endif
