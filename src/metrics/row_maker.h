/* Turns stacked events into the rows of profiles, for all the metrics of a pass: finds the thread, applies
 * the filter, and resolves the stack at its own time. */
#ifndef JITSTACK_METRICS_ROW_MAKER_H
#define JITSTACK_METRICS_ROW_MAKER_H

#include "model/profile.h"
#include "stacks/filter.h"
#include "stacks/stack_resolver.h"
#include "stacks/stack_source.h"

enum {
    CACHED_THREADS = 4096
};

/* A thread, and its last row. A thread that waits has the same stack again and again. */
struct cached_thread {
    uint64_t tid;
    uint64_t serial;           /* of the row's stack; 0 if there is none */
    struct time_span owns_pid; /* empty in a free slot */
    struct time_span row_span; /* over which that stack gives the row, and the filter takes it */
    uint32_t pid;
    uint32_t thread;
    uint32_t node;
    enum stack_shape shape;
    enum sample_kind sample;
    bool is_selected;
};

/* Puts the stack of a row under its async callers. */
struct row_joiner {
    bool (*join)(void *context, int64_t time, struct profile_row *row); /* NULL leaves stacks as they are */
    void *context;
};

/* Tells the route of the request that a thread works for. */
struct row_router {
    uint32_t (*route_at)(const void *context, uint32_t thread, int64_t time); /* NULL gives none a route */
    const void *context;
};

struct row_maker {
    struct stack_source *source;
    struct stack_table *stacks;
    const struct filter *filter;
    struct stack_resolver resolver;
    struct cached_thread *threads;
    struct row_joiner joiner;
    struct row_router router;
};

/* Windows' ids are multiples of 4, and would otherwise use a quarter of the slots. */
static inline struct cached_thread *row_maker_slot(const struct row_maker *maker, uint64_t tid)
{
    return &maker->threads[(tid + tid / CACHED_THREADS) % CACHED_THREADS];
}

/* Call row_maker_deinit also after a failure. */
bool row_maker_init(struct row_maker *maker, struct stack_source *source, struct stack_table *stacks,
                    const struct filter *filter);
void row_maker_deinit(struct row_maker *maker);

/* The thread's id in the stack table, or NO_ID when out of memory. */
uint32_t row_maker_thread(struct row_maker *maker, uint32_t pid, uint64_t tid, int64_t time);

/* Whether the filter takes the thread, at any time. False also when out of memory. */
bool row_maker_takes(struct row_maker *maker, uint32_t pid, uint64_t tid, int64_t time);

static inline uint32_t row_maker_route(const struct row_maker *maker, uint32_t thread, int64_t time)
{
    return maker->router.route_at ? maker->router.route_at(maker->router.context, thread, time) : NO_ROUTE;
}

bool row_maker_make_anew(struct row_maker *maker, const struct stacked_event *event, struct profile_row *row);

/* In every metric alike, or the code of a storm of switches would seem to have a tenth of its samples. */
static inline uint64_t row_count_of(const struct stacked_event *event)
{
    return event->is_sparse ? SPARSE_SAMPLE_COUNT : 1;
}

/* That is the row's count and its weight. If the filter leaves the event out, it has only its thread. */
static inline bool row_maker_make(struct row_maker *maker, const struct stacked_event *event,
                                  struct profile_row *row)
{
    const struct cached_thread *last = row_maker_slot(maker, event->tid);
    if (last->serial == 0 || last->serial != event->stack.serial || last->tid != event->tid ||
        last->pid != event->pid || last->sample != event->sample ||
        !span_contains(last->row_span, event->time)) {
        struct profile_row made = {0}; /* so that the caller's row can stay in registers */
        bool ok = row_maker_make_anew(maker, event, &made);
        *row = made;
        return ok;
    }
    *row = (struct profile_row){last->thread, last->node,          last->shape,
                                NO_ROUTE,     row_count_of(event), row_count_of(event)};
    return true;
}

#endif
