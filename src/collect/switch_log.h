/* Writes the states of the target's threads as events.
 *
 * In a storm of switches, a thread's short states are not written one by one. Those between two of its CPU
 * samples are summed by state and stack, and the sums are laid end to end over the same time. */
#ifndef JITSTACK_COLLECT_SWITCH_LOG_H
#define JITSTACK_COLLECT_SWITCH_LOG_H

#include "base/intern.h"
#include "collect/sampler_output.h"
#include "decode/kernel_sampler_events.h"

struct logged_state {
    enum switch_state state;
    unsigned flags;
    uint32_t stack; /* in the log's stacks, or NO_ID */
};

/* Zero it, set its id, and give it a state with switch_log_enter. */
struct logged_thread {
    uint32_t own_tid;
    struct logged_state current;
    int64_t since;
    bool is_held;                  /* the current state has not been written */
    VECTOR(struct state_sum) sums; /* which end where it begins */
    int64_t summed_ns;
};

/* Zero it and set the first member. */
struct switch_log {
    struct sampler_output *output;
    struct intern stacks;
    bool is_storm;
};

bool switch_log_enter(struct switch_log *log, struct logged_thread *thread, struct logged_state state,
                      int64_t time);
/* Writes what is held of the thread. */
bool switch_log_flush(struct switch_log *log, struct logged_thread *thread);
/* Writes only what came before the wait that the thread is in. */
bool switch_log_flush_sums(struct switch_log *log, struct logged_thread *thread);
/* Gives the wait that the thread is in a stack, at a time within it. */
bool switch_log_set_stack(struct switch_log *log, struct logged_thread *thread, uint32_t stack,
                          unsigned flags, int64_t time);

#endif
