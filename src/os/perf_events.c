/* For every system that lacks the sampler. */
#include "os/perf_events.h"

#if !defined(__linux__) || !defined(__x86_64__)

const char *perf_events_open(struct perf_events *events, const struct perf_request *request)
{
    (void)events;
    (void)request;
    return "it needs Linux on x86-64";
}

const char *perf_events_refuse_many(void)
{
    return perf_events_open(NULL, NULL);
}

void perf_events_enable(const struct perf_events *events, bool is_on)
{
    (void)events;
    (void)is_on;
}

void perf_events_make_sparse(const struct perf_events *events, bool is_sparse)
{
    (void)events;
    (void)is_sparse;
}

void perf_events_close(struct perf_events *events)
{
    (void)events;
}

int64_t perf_events_now(const struct perf_events *events)
{
    (void)events;
    return 0;
}

size_t perf_events_read_memory(const struct perf_events *events, uint64_t address, void *data, size_t size)
{
    (void)events;
    (void)address;
    (void)data;
    (void)size;
    return 0;
}

void perf_ring_refresh(struct perf_ring *ring)
{
    (void)ring;
}

struct bytes perf_ring_peek(struct perf_ring *ring)
{
    (void)ring;
    return (struct bytes){0};
}

bool perf_list_threads(uint32_t pid, struct thread_ids *threads)
{
    (void)pid;
    threads->ids.count = 0;
    return true;
}

struct thread_glance perf_glance_at_thread(uint32_t pid, uint32_t tid)
{
    (void)pid;
    return (struct thread_glance){.own_tid = tid};
}

bool perf_find_blocked_thread(uint32_t pid, uint32_t tid, uint64_t *stack_pointer, uint64_t *instruction)
{
    (void)pid;
    (void)tid;
    *stack_pointer = *instruction = 0;
    return false;
}

#endif
