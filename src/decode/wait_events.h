/* The events that say why a thread stopped running, and when it went on. Each decoder returns false for an
 * event of another kind, and for a short one. */
#ifndef JITSTACK_DECODE_WAIT_EVENTS_H
#define JITSTACK_DECODE_WAIT_EVENTS_H

#include "event/event.h"
#include "model/thread_states.h"

struct thread_switch {
    uint32_t new_tid; /* 0 is idle */
    uint32_t old_tid;
    bool old_is_ready; /* it was preempted or it yielded */
    enum wait_reason old_reason;
};

struct ready_thread {
    uint32_t tid;
    bool is_by_interrupt; /* the thread that has its stack was merely running then */
};

/* A disk transfer that has ended, or a hard fault that has been served. */
struct finished_transfer {
    uint64_t file_key;  /* 0 if it has none */
    uint64_t request;   /* what the transfer's start event calls it; 0 if it is not known */
    uint64_t tid;       /* that asked for it, or NO_TID */
    int64_t fault_time; /* when a hard fault began, in ticks of its file */
    bool is_hard_fault;
};

struct runtime_wait_event {
    bool is_start;
    bool is_for_lock;
    uint64_t owner_tid; /* of the lock, when the wait began; 0 if it is not known */
};

bool decode_thread_switch(const struct event *event, struct thread_switch *change);
bool decode_ready_thread(const struct event *event, struct ready_thread *ready);
bool decode_finished_transfer(const struct event *event, struct finished_transfer *transfer);
/* A contention or wait-handle event of the runtime. */
bool decode_runtime_wait(const struct event *event, struct runtime_wait_event *wait);
/* A Universal `cswitch` event: how many ticks its thread was off the processor before it. */
bool decode_universal_switch(const struct event *event, int64_t *ticks);

#endif
