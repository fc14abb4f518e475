/* Finds the names of the target's threads, which no event of the runtime tells. */
#ifndef JITSTACK_COLLECT_THREAD_WATCH_H
#define JITSTACK_COLLECT_THREAD_WATCH_H

#include "base/intern.h"
#include "base/text.h"
#include "event/event_queue.h"
#include "event/reader.h"

/* A zeroed one finds nothing. */
struct thread_watch {
    uint32_t pid;
    uint32_t own_pid; /* in its own namespace */
    double rests_until;
    struct intern names;
    struct id_map noted; /* by thread: its name at the last look */
    struct text_converter converter;
};

bool thread_watch_start(struct thread_watch *watch, uint32_t pid, uint32_t own_pid, struct error *error);
void thread_watch_deinit(struct thread_watch *watch);
/* Queues an event at that time for each name that is new. Only the last look is never put off. */
bool thread_watch_look(struct thread_watch *watch, const struct trace_header *header, int64_t time,
                       struct event_queue *queue, bool is_last);

#endif
