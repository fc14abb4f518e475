/* The events in which a Linux trace tells its CPU samples and context switches.
 *
 * Each says in which state the event's own thread is from then on. Those with a stack are written as samples
 * of the runtime's sampler, in versions that no runtime has: other tools then show them, and give each the
 * time until its thread's next one. Any switch can also be a `Jitstack:Switch`, with a stack or without. */
#ifndef JITSTACK_DECODE_KERNEL_SAMPLER_EVENTS_H
#define JITSTACK_DECODE_KERNEL_SAMPLER_EVENTS_H

#include "base/buffer.h"
#include "event/event.h"

/* Files hold these numbers, and the flags. */
enum switch_state {
    SWITCH_RUNNING = 0,
    SWITCH_READY = 1, /* it was preempted */
    SWITCH_BLOCKED = 2,
    SWITCH_EXITED = 3,
    SWITCH_UNOBSERVED = 4, /* the recording of it ends; also any state that a later version adds */
};

enum {
    SAMPLER_STACK_CUT = 1,      /* its outermost frames are missing */
    SAMPLER_STACK_BORROWED = 2, /* from an earlier wait with the same instruction and stack pointers */
    SAMPLER_STACK_MANAGED = 4,  /* the runtime walked it */
    SAMPLER_FOUND_SO = 8,       /* no switch: the thread was in that state when its recording began */
    SAMPLER_STACK_ONLY = 16,    /* no switch: a better stack for the wait that the thread is in */
    SAMPLER_AFTER_LOSS = 32,    /* switches were lost, so the time since the thread's last one is unknown */
    SAMPLER_SUMMED = 64,        /* it lasts as long as several short states did, of about that time */
    SAMPLER_SPARSE = 128,       /* a CPU sample that was taken at a lower rate, and so counts for several */
    SPARSE_SAMPLE_COUNT = 10,
};

struct sampler_event {
    enum switch_state state;
    unsigned flags;
    uint32_t interval_ns; /* only of a CPU sample */
    uint64_t tid;         /* only the decoder and threadless_switch_type use it */
};

extern const struct event_type kernel_sample_type;
extern const struct event_type stacked_switch_type;
extern const struct event_type switch_type;
/* With the thread in its payload, since dotnet-trace charges a thread's time to any event of that thread. */
extern const struct event_type threadless_switch_type;
extern const struct event_type sampler_loss_type;

static inline bool is_kernel_sampler_sample(const struct event_type *type)
{
    return type->provider == PROVIDER_SAMPLE_PROFILER && type->id == 0 &&
           type->version == KERNEL_SAMPLE_VERSION;
}

static inline bool is_linux_switch(const struct event_type *type)
{
    return type->provider == PROVIDER_SAMPLE_PROFILER
               ? type->id == 0 && type->version == STACKED_SWITCH_VERSION
               : type->provider == PROVIDER_JITSTACK && type->id == JITSTACK_SWITCH;
}

/* For a sample or a switch. False for any other event, and for a short one. */
bool decode_sampler_event(const struct event *event, struct sampler_event *decoded);
/* The payload for a sample or a switch. */
void encode_sampler_event(const struct event_type *type, const struct sampler_event *event,
                          struct buffer *out);

/* The records that the kernel had no room for. The decoder adds to the counts, if it is such an event. */
void decode_sampler_losses(const struct event *event, uint64_t *samples, uint64_t *switches);
void encode_sampler_losses(uint64_t samples, uint64_t switches, struct buffer *out);

#endif
