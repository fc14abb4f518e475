#include "decode/clr_activity.h"

enum {
    SUSPEND_FOR_GC = 1,
    SUSPEND_FOR_GC_PREPARATION = 6, /* a background GC's second pause */
};

bool decode_clr_gc_start(const struct event *event, struct clr_gc_start *start)
{
    struct cursor in = cursor_over(event->payload);
    start->number = cursor_u32(&in);
    start->generation = event->type->version >= 1 ? cursor_u32(&in) : NO_ID;
    return cursor_ok(&in);
}

bool decode_clr_pool_adjustment(const struct event *event, struct clr_pool_adjustment *adjustment)
{
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 8); /* throughput */
    adjustment->workers = cursor_u32(&in);
    adjustment->reason = cursor_u32(&in);
    return cursor_ok(&in);
}

bool decode_clr_jitting_started(const struct event *event, uint64_t *method_id)
{
    struct cursor in = cursor_over(event->payload);
    *method_id = cursor_u64(&in);
    return cursor_ok(&in);
}

bool is_suspension_for_gc(const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    uint32_t reason = event->type->version >= 1 ? cursor_u32(&in) : cursor_u16(&in);
    return reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_GC_PREPARATION;
}
