/* Gives ETW events their stacks.
 *
 * A stack record follows its event and names it by thread and time, so recent events are kept in a ring. A
 * stack taken in the kernel has only its kernel half at first. It waits until the thread returns to user
 * mode, where one user half completes all that are waiting. */
#ifndef JITSTACK_INGEST_STACK_JOINER_H
#define JITSTACK_INGEST_STACK_JOINER_H

#include "base/buffer.h"
#include "ingest/evidence.h"
#include "ingest/stacked_event.h"

struct stack_joiner {
    const struct evidence *evidence;
    struct stack_sink sink;
    bool wants_all_events; /* otherwise only samples reach the sink */
    uint64_t sample_interval_ns;

    struct recent_event *recent;
    uint64_t recent_count;
    struct id_map thread_by_tid;
    VECTOR(struct joining_thread) threads;
    struct joining_thread *last_thread;
    uint64_t last_tid;
    uint64_t waiting_size; /* the memory that all threads hold for kernel halves */
    struct buffer joined;
    int64_t defined_at; /* of the cached stack that is being added */
    uint32_t file;      /* of the event that is being added */

    uint64_t idle_samples;
    uint64_t orphan_stacks;
    uint64_t partial_stacks;
};

void stack_joiner_init(struct stack_joiner *joiner, const struct evidence *evidence, struct stack_sink sink,
                       bool wants_all_events);
void stack_joiner_deinit(struct stack_joiner *joiner);

/* Events must come in time order. `number` is passed on to the sink. */
bool stack_joiner_add(struct stack_joiner *joiner, const struct event *event, uint64_t number);

/* The same, but the tag decides whether the event reaches the sink, and goes with it. */
bool stack_joiner_add_tagged(struct stack_joiner *joiner, const struct event *event, uint64_t number,
                             struct event_tag tag);

/* Keeps what stack_joiner_add needs of the event, for a joiner that wants only samples. */
bool stack_joiner_tape(struct tape *tape, const struct event *event);

/* Passes on what still waits. */
bool stack_joiner_finish(struct stack_joiner *joiner);

#endif
