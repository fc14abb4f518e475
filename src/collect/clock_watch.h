/* Notes how long each of the target's threads runs and is ready, which the runtime's sampler cannot see. */
#ifndef JITSTACK_COLLECT_CLOCK_WATCH_H
#define JITSTACK_COLLECT_CLOCK_WATCH_H

#include "event/event_queue.h"
#include "event/reader.h"
#include "os/threads.h"

/* A zeroed one notes nothing. */
struct clock_watch {
    uint32_t pid;
    uint32_t own_pid;    /* in its own namespace */
    double clock_offset; /* what its steady clock is ahead of ours, in seconds */
    double made_at;      /* in our steady seconds, like the next two */
    double read_at;      /* 0 unless it is watching */
    double rests_until;
    struct thread_clock_list clocks; /* as they were read last */
    int64_t last_event_time;
};

/* Call it before any session starts. */
void clock_watch_init(struct clock_watch *watch, uint32_t pid, uint32_t own_pid);
void clock_watch_deinit(struct clock_watch *watch);
/* Call it just before the sampler starts. */
bool clock_watch_start(struct clock_watch *watch);
/* Queues an event for the time since the last look. The last look is never put off, and ends the watch. */
bool clock_watch_look(struct clock_watch *watch, const struct trace_header *header, struct event_queue *queue,
                      bool is_last);

#endif
