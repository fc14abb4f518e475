/* A sample or other event together with its whole stack, wherever in the trace the parts were. */
#ifndef JITSTACK_STACKS_STACKED_EVENT_H
#define JITSTACK_STACKS_STACKED_EVENT_H

#include "decode/kernel_sampler_events.h"
#include "decode/universal_events.h"

enum {
    EVENTPIPE_MAX_FRAMES = 100
};

enum sample_kind {
    NOT_A_SAMPLE,
    CPU_SAMPLE,    /* of a running thread */
    THREAD_SAMPLE, /* by the runtime's sampler, of a running or a blocked thread */
};

struct stacked_event {
    int64_t time;
    uint64_t tid;
    uint32_t pid;
    uint32_t file;
    uint64_t weight_ns; /* the time that a CPU sample stands for */
    uint64_t address;   /* of an ETW sample; otherwise 0 */
    int64_t defined_at; /* if its last part was cached: when that was defined */
    enum sample_kind sample;
    uint32_t sample_type;   /* of a thread sample, as the runtime gives it */
    bool is_from_eventpipe; /* the runtime walked it: only managed frames, and at most EVENTPIPE_MAX_FRAMES */
    bool is_cut;            /* its recorder says so */
    bool is_sparse;         /* it counts for SPARSE_SAMPLE_COUNT samples */
    uint16_t repeats;       /* how many earlier samples it counts for besides */
    struct raw_stack stack;
};

static inline bool stacked_event_is_cut(const struct stacked_event *event)
{
    return event->is_cut || (event->is_from_eventpipe && event->stack.count == EVENTPIPE_MAX_FRAMES);
}

/* A nettrace's event holds its whole stack. */
static inline struct stacked_event stacked_event_of_nettrace(const struct event *event)
{
    struct stacked_event stacked = {
        .time = event->time,
        .tid = event->tid,
        .pid = event->pid,
        .file = event->file,
        .sample = is_thread_sample(event->type)      ? THREAD_SAMPLE
                  : is_universal_sample(event->type) ? CPU_SAMPLE
                                                     : NOT_A_SAMPLE,
        .repeats = event->payload.size == FOLDED_SAMPLE_SIZE &&
                           event->type->version == FOLDED_SAMPLE_VERSION && is_thread_sample(event->type)
                       ? load_u16(event->payload.data + 4)
                       : 0,
        .sample_type = event->payload.size >= 4 ? load_u32(event->payload.data) : 0,
        .is_from_eventpipe = event->type->provider != PROVIDER_UNIVERSAL_EVENTS,
        .stack = event->stack,
    };
    struct sampler_event told;
    if (stacked.sample == NOT_A_SAMPLE && decode_sampler_event(event, &told)) {
        stacked.sample = is_kernel_sampler_sample(event->type) ? CPU_SAMPLE : NOT_A_SAMPLE;
        stacked.tid = told.tid;
        stacked.weight_ns = told.interval_ns;
        stacked.is_from_eventpipe = told.flags & SAMPLER_STACK_MANAGED;
        stacked.is_sparse = told.flags & SAMPLER_SPARSE;
        stacked.is_cut = told.flags & SAMPLER_STACK_CUT;
    }
    return stacked;
}

/* For a sample without a stack: a copy whose one frame, kept in `storage`, is the sample's address. */
static inline struct stacked_event stacked_event_with_own_address(const struct stacked_event *event,
                                                                  uint8_t storage[8])
{
    struct stacked_event alone = *event;
    store_integer(storage, event->address, 8);
    alone.stack = raw_stack_over((struct bytes){storage, 8}, 8);
    return alone;
}

#endif
