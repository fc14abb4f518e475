/* When each thread was running, ready or blocked. Unlike a thread history it leaves nothing out, so its size
 * follows the events. It is for exports that have a time axis. */
#ifndef JITSTACK_MODEL_STATE_SLICES_H
#define JITSTACK_MODEL_STATE_SLICES_H

#include "model/thread_states.h"

struct state_slice {
    int64_t start;
    int64_t end;
    uint32_t thread;
    uint32_t waker; /* as in a span, but NO_ID also if the filter leaves it out */
    uint8_t state;
    uint8_t reason;
    bool waker_holds_lock;
    bool is_unfinished;
};

/* A zeroed one is empty. */
struct state_slices {
    VECTOR(struct state_slice) slices; /* once sealed, by thread and start */
    VECTOR(size_t) last_by_thread;     /* the index of its latest slice plus 1, or 0 */
};

void state_slices_destroy(struct state_slices *slices);
/* A span that only goes on with its thread's last one makes that longer. */
bool state_slices_add(struct state_slices *slices, const struct state_span *span, bool names_waker);
void state_slices_seal(struct state_slices *slices);
/* Those of a thread, once sealed. `slices` can be NULL, and then there are none. */
const struct state_slice *state_slices_of(const struct state_slices *slices, uint32_t thread, size_t *count);

/* "Running", "Ready" or "Blocked". */
const char *thread_state_title(enum thread_state state);

struct sample_state {
    enum thread_state state;
    enum wait_reason reason;
};

/* What a frame stands for as the leaf of a stack, in a metric of thread states. */
struct sample_state state_of_leaf(const struct stack_table *stacks, const struct frame *frame);

#endif
