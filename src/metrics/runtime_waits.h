/* The waits that the runtime reports, with a start and a stop event on the waiting thread. They know the
 * lock's owner, and have a stack even if they never end. */
#ifndef JITSTACK_METRICS_RUNTIME_WAITS_H
#define JITSTACK_METRICS_RUNTIME_WAITS_H

#include "metrics/state_stream.h"

struct runtime_wait {
    struct state_span span; /* without an end */
    bool is_open;
    bool is_selected;
    bool is_amid_losses; /* its stop may be missing */
};

/* A zeroed one is empty. */
struct runtime_waits {
    VECTOR(struct runtime_wait) by_thread;
    bool are_states; /* each becomes a span; otherwise they only describe the spans of another source */
};

void runtime_waits_deinit(struct runtime_waits *waits);

/* Passes over any other event. */
bool runtime_waits_see(struct runtime_waits *waits, struct state_stream *stream, const struct event *event,
                       struct event_tag *tag);
/* For TAG_RUNTIME_WAIT. */
bool runtime_waits_take(struct runtime_waits *waits, struct state_stream *stream, struct event_tag tag,
                        const struct stacked_event *event);
bool runtime_waits_finish(struct runtime_waits *waits, struct state_stream *stream);

/* The wait that the thread is in, or NULL. */
static inline const struct state_span *runtime_wait_of(const struct runtime_waits *waits, uint32_t thread)
{
    return thread < waits->by_thread.count && waits->by_thread.items[thread].is_open
               ? &waits->by_thread.items[thread].span
               : NULL;
}

#endif
