/* Thread states from the runtime's sampler and the system's clocks of each thread. The clocks tell how long a
 * thread ran and was ready in each interval; the samples only tell where it was.
 *
 * A thread's samples are cut at the intervals' ends, and gathered until they hold enough measured time for
 * `time_spread.h` to place. Time in which the sampler did not see the thread has no stack. Time that was not
 * measured keeps the state that its stack suggests. */
#ifndef JITSTACK_METRICS_CLOCKED_STATES_H
#define JITSTACK_METRICS_CLOCKED_STATES_H

#include "metrics/state_stream.h"
#include "metrics/time_spread.h"

/* A thread's consecutive samples that are alike. */
struct sample_run {
    struct state_span span; /* in the state that its stack suggests */
    uint64_t count;
    enum stack_kind kind;
};

/* Zero it and set the stream. */
struct clocked_states {
    struct state_stream *stream;
    VECTOR(struct clocked_thread) threads;
    struct id_map leaf_indexes; /* by thread and frame */
    VECTOR(struct leaf_record) leaves;
    struct buffer label;
};

void clocked_states_deinit(struct clocked_states *states);

/* A thread's runs must come in the order of time. */
bool clocked_states_add(struct clocked_states *states, const struct sample_run *run);
bool clocked_states_finish(struct clocked_states *states);

#endif
