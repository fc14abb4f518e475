/* Every instant of a thread is running, ready or blocked. Each source of samples or switches is turned into
 * these, so that no report has to ask where they came from. */
#ifndef JITSTACK_MODEL_THREAD_STATES_H
#define JITSTACK_MODEL_THREAD_STATES_H

#include "model/profile.h"

enum thread_state {
    STATE_RUNNING,
    STATE_READY,   /* waiting for a processor */
    STATE_BLOCKED, /* waiting for anything else */
    STATE_COUNT
};

/* What a trace's states are made from, best first. */
enum state_source {
    STATES_FROM_SWITCHES,       /* the kernel's context switches */
    STATES_FROM_SWITCH_INS,     /* Universal events, each of which tells how long its thread was off */
    STATES_FROM_THREAD_CLOCKS,  /* measured for each thread, and spread over its samples */
    STATES_FROM_THREAD_SAMPLES, /* an estimate */
    STATES_FROM_WAIT_EVENTS,    /* CPU samples, and only the waits that the runtime reports */
};

enum wait_reason {
    WAIT_UNKNOWN,
    WAIT_NOT_RECORDED, /* a switch is missing, so the thread may also have run */
    WAIT_FOR_WORK,
    WAIT_SLEEP,
    WAIT_LOCK,
    WAIT_HANDLE,
    WAIT_TASK,
    WAIT_THREAD,
    WAIT_DISK,
    WAIT_HARD_FAULT,
    WAIT_IO,
    WAIT_NETWORK,
    WAIT_INPUT,
    WAIT_OTHER_PROCESS,
    WAIT_KERNEL_LOCK,
    WAIT_MEMORY,
    WAIT_SUSPENDED,
    WAIT_IN_NATIVE_CODE, /* it stands still there, and may be working */
    WAIT_PAUSED,         /* amid its work: by the GC or the sampler, or in a wait that no sample shows */
    WAIT_REASON_COUNT
};

/* A stretch of time in one state. Threads, nodes and texts are those of a stack table, and NO_ID (which is
 * also ROOT_NODE) stands for what is not known. */
struct state_span {
    int64_t start;
    int64_t end;
    uint32_t thread;
    uint32_t node;
    uint32_t file;       /* that a disk wait or hard fault was for */
    uint32_t waker;      /* the thread that ended the wait, or holds its lock */
    uint32_t waker_node; /* its stack when it ended the wait */
    uint32_t route;      /* of the request that the thread was in */
    uint8_t state;       /* an enum thread_state, like the next two of theirs */
    uint8_t reason;
    uint8_t shape;
    bool waker_holds_lock : 1;
    bool is_unfinished : 1; /* it lasts to the end of the trace */
    bool began_before : 1;  /* the trace */
    bool is_estimated : 1;  /* running time that the threads' clocks did not measure */
};

/* Running time with a stack. Together these are as long as their thread's running spans. */
struct work_sample {
    struct profile_row row; /* its weight is in nanoseconds */
    int64_t time;
};

/* The leaf that a wait has in a profile: the first, or the second followed by the reason and more. */
#define READY_LABEL "[ready]"
#define BLOCKED_LABEL_START "[blocked: "

/* In a word or two. */
const char *wait_reason_text(enum wait_reason reason);
/* To follow "the thread was". */
const char *wait_reason_activity(enum wait_reason reason);
/* For JSON. */
const char *wait_reason_key(enum wait_reason reason);
const char *thread_state_key(enum thread_state state);

static inline struct state_span state_span_of(uint32_t thread, enum thread_state state, int64_t start,
                                              int64_t end)
{
    return (struct state_span){.start = start,
                               .end = end,
                               .thread = thread,
                               .node = ROOT_NODE,
                               .file = NO_ID,
                               .waker = NO_ID,
                               .waker_node = ROOT_NODE,
                               .state = (uint8_t)state};
}

/* With context switches, a thread's time counts from its first one, as in PerfView. The wait that this ends
 * has no known length. It can still explain another's wait. */
static inline bool is_before_first_switch(const struct state_span *span, enum state_source source)
{
    return source == STATES_FROM_SWITCHES && span->state == STATE_BLOCKED && span->began_before &&
           !span->is_unfinished;
}

/* A wait throughout the trace, without a stack. */
static inline bool is_never_seen(const struct state_span *span)
{
    return span->began_before && span->is_unfinished && span->node == ROOT_NODE;
}

/* Such states have stacks also while they run, and no count of waits. */
static inline bool is_from_thread_samples(enum state_source source)
{
    return source == STATES_FROM_THREAD_CLOCKS || source == STATES_FROM_THREAD_SAMPLES;
}

static inline bool waits_for_disk(const struct state_span *span)
{
    return span->reason == WAIT_DISK || span->reason == WAIT_HARD_FAULT;
}

#endif
