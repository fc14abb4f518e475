/* Estimates thread states from the runtime's sampler, which shows where each thread is but not whether it
 * runs.
 *
 * A thread is blocked if its leaf is a call that is known to block, if the runtime has reported a wait there,
 * or if it stands still in native code. Otherwise it is running, which here includes being ready.
 * Where the trace has the threads' clocks, `clocked_states.h` corrects that. */
#ifndef JITSTACK_METRICS_SAMPLED_STATES_H
#define JITSTACK_METRICS_SAMPLED_STATES_H

#include "metrics/clocked_states.h"
#include "metrics/runtime_waits.h"
#include "metrics/sampler_rounds.h"

/* Zero it and set the first two members. */
struct sampled_states {
    struct state_stream *stream;
    const struct runtime_waits *waits;
    struct clocked_states clocked; /* set its stream if the trace has the threads' clocks */
    struct sampler_rounds rounds;
    VECTOR(struct sampled_thread) threads;
    VECTOR(uint64_t) rounds_by_process; /* how many have ended; each process has a sampler of its own */
};

void sampled_states_deinit(struct sampled_states *states);

/* Puts the sample's type in its tag. */
bool sampled_states_take(struct sampled_states *states, const struct stacked_event *sample);
bool sampled_states_finish(struct sampled_states *states);

#endif
