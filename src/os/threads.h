/* The threads of another process. Of the POSIX systems, only one with /proc tells of them. */
#ifndef JITSTACK_OS_THREADS_H
#define JITSTACK_OS_THREADS_H

#include "base/id_map.h"
#include "base/vector.h"

struct running_thread {
    uint32_t own_tid;  /* in the namespace of its process */
    struct bytes name; /* UTF-8; Linux cuts it to 15 bytes */
};

/* Visits those that have a name, and none if the process has gone. On Linux the main thread comes first.
 * `own_pid` is the process's id in its own namespace. */
bool threads_visit(uint32_t pid, uint32_t own_pid, bool (*visit)(void *context, struct running_thread thread),
                   void *context);

/* Its times are since it started. */
struct thread_clock {
    uint32_t tid;
    uint32_t own_tid;
    uint64_t running_ns;
    uint64_t ready_ns;
};

/* A zeroed one is empty. */
struct thread_clock_list {
    VECTOR(struct thread_clock) threads;
    struct id_map index_by_tid;
    bool has_ready;
};

/* Fills an empty list, unless the system does not tell. An earlier list saves work. */
bool threads_read_clocks(uint32_t pid, uint32_t own_pid, const struct thread_clock_list *earlier,
                         struct thread_clock_list *list);
/* The seconds by which the process's steady clock is ahead of ours. */
double threads_clock_offset(uint32_t pid);
/* The processor time of the calling thread. */
double own_thread_seconds(void);

static inline const struct thread_clock *thread_clock_of(const struct thread_clock_list *list, uint32_t tid)
{
    uint32_t index = id_map_get(&list->index_by_tid, tid);
    return index == NO_ID ? NULL : &list->threads.items[index];
}

static inline bool thread_clock_list_add(struct thread_clock_list *list, struct thread_clock clock)
{
    return vector_push(&list->threads, clock) &&
           id_map_put(&list->index_by_tid, clock.tid, (uint32_t)list->threads.count - 1);
}

static inline void thread_clock_list_deinit(struct thread_clock_list *list)
{
    vector_free(&list->threads);
    id_map_deinit(&list->index_by_tid);
}

#endif
