/* Follows the target's threads through the kernel's records, and finds the stack of each of their waits.
 *
 * A wait has the stack that was copied as it began. In a storm most of those copies are dropped; a wait then
 * borrows the stack of an earlier one like it. If it lasts, or began before the
 * recording, its stack stands still and is read from the process. */
#ifndef JITSTACK_COLLECT_SAMPLED_THREADS_H
#define JITSTACK_COLLECT_SAMPLED_THREADS_H

#include "collect/lent_stacks.h"
#include "collect/live_stacks.h"
#include "collect/runtime_work.h"
#include "collect/storm_gauge.h"
#include "collect/switch_log.h"

/* Zero it and set the first four members, and that of the log. */
struct sampled_threads {
    uint32_t pid;
    uint32_t interval_ns;
    struct live_stacks *stacks;
    struct runtime_work *work;
    struct switch_log log;
    struct storm_gauge gauge;
    VECTOR(struct sampled_thread) list;
    struct id_map by_tid;
    struct lent_stacks lent;
    size_t stacks_size;
    int64_t round_start; /* these three are of the records since sampled_threads_end_round */
    size_t switches;
    size_t unwound_waits;
    int64_t last_user_time; /* of a sample in the program's own code */
    struct id_map killed;   /* by own id: its place in the list, once the recording has ended */
    int64_t end;
};

void sampled_threads_deinit(struct sampled_threads *threads);

/* Asks the system for the state of each: at the start, and after records were lost. */
bool sampled_threads_look(struct sampled_threads *threads, int64_t time);
bool sampled_threads_take(struct sampled_threads *threads, const struct perf_record *record,
                          const struct perf_ring *ring);
/* All records before that time have been taken. */
bool sampled_threads_end_round(struct sampled_threads *threads, int64_t time);
/* Whether a thread that has been blocked since the start has no whole stack. */
bool sampled_threads_lack_stacks(const struct sampled_threads *threads);
/* A sample of the runtime's sampler, from before the last round's end. */
bool sampled_threads_offer_stack(struct sampled_threads *threads, const struct event *sample);
bool sampled_threads_end(struct sampled_threads *threads, int64_t time, bool has_process_ended);
/* The end of a process wakes all its threads. Leaving that out shows where each was. */
bool sampled_threads_is_death_event(const struct sampled_threads *threads, const struct event *event);

#endif
