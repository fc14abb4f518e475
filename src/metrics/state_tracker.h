/* Turns a trace into thread states, from the best source that it has. */
#ifndef JITSTACK_METRICS_STATE_TRACKER_H
#define JITSTACK_METRICS_STATE_TRACKER_H

#include "metrics/linux_states.h"
#include "metrics/sampled_states.h"
#include "metrics/switched_states.h"

struct state_tracker {
    enum state_source source;
    struct filter threads; /* the filter, without its time */
    struct state_stream stream;
    struct runtime_waits runtime_waits;
    struct switched_states switched;
    struct linux_states on_linux;
    struct sampled_states sampled;
};

enum state_source state_source_of(const struct evidence *evidence);
/* Whether the trace can tell anything of that state. */
bool trace_has_state(const struct evidence *evidence, enum thread_state state);

/* Call state_tracker_deinit also after a failure, or on a zeroed one. */
bool state_tracker_init(struct state_tracker *tracker, struct stack_source *source,
                        struct stack_table *stacks, struct stack_roles *roles, struct filter filter,
                        struct state_sink sink);
void state_tracker_deinit(struct state_tracker *tracker);

struct stack_consumer state_tracker_consumer(struct state_tracker *tracker);

#endif
