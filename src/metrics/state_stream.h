/* What the sources of thread states share: threads and stacks come in, and spans and work go out. */
#ifndef JITSTACK_METRICS_STATE_STREAM_H
#define JITSTACK_METRICS_STATE_STREAM_H

#include "metrics/row_maker.h"
#include "model/stack_roles.h"
#include "stacks/stack_consumer.h"

/* Both come in no order, and lie within the stream's span. */
struct state_sink {
    bool (*add_span)(void *context, const struct state_span *span);
    bool (*add_work)(void *context, struct work_sample work);
    void *context;
};

/* What a tagged event is to its source. It is the tag's amount, except for samples. */
enum state_tag {
    TAG_RUNTIME_WAIT,
    TAG_SWITCH_IN,
    TAG_READY,
    TAG_RUNDOWN,
};

struct state_stream {
    struct evidence *evidence;
    const struct trace_clock *clock;
    struct time_span span;
    struct row_maker rows; /* its filter has no time, since a wait's stack can come after the span */
    struct stack_roles *roles;
    struct state_sink sink;
};

/* The event's thread and stack, with their role learnt. The count is 0 if the filter leaves the thread out.
 */
static inline bool state_stream_resolve(struct state_stream *stream, const struct stacked_event *event,
                                        struct profile_row *row)
{
    return row_maker_make(&stream->rows, event, row) &&
           (row->count == 0 || row->node == ROOT_NODE || row->node < stream->roles->by_node.count ||
            stack_roles_update(stream->roles));
}

/* Nanoseconds of that time that lie within the span. */
static inline uint64_t state_stream_measure(const struct state_stream *stream, int64_t start, int64_t end)
{
    struct time_span inside = span_intersection(stream->span, (struct time_span){start, end});
    return inside.from < inside.until ? clock_nanoseconds(stream->clock, inside.until - inside.from) : 0;
}

/* Cuts it to the stream's span. A blocked one gets the reason that its stack shows, if that says more. */
bool state_stream_add_span(struct state_stream *stream, struct state_span span);

#endif
