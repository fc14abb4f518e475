#include "decode/clr_costs.h"

#include <math.h>

/* The runtime samples each allocated byte with a chance of one in this many. */
static const double BYTES_PER_SAMPLE = 102400;

static const double MAX_AMOUNT = 0x1p62;

static struct bytes read_type_name(struct cursor in)
{
    struct bytes name = cursor_utf16z(&in);
    return cursor_ok(&in) ? name : (struct bytes){0};
}

/* A tick tells the bytes since the one before it, and from version 2 on the object that crossed the mark. */
static bool read_tick(const struct event *event, struct clr_allocation *allocation)
{
    struct cursor in = cursor_over(event->payload);
    *allocation = (struct clr_allocation){.bytes = cursor_u32(&in)};
    if (!cursor_ok(&in))
        return false;
    cursor_skip(&in, 4 + 2); /* heap kind, runtime instance */
    uint64_t wide_bytes = cursor_u64(&in);
    if (event->type->version >= 2 && cursor_ok(&in)) {
        allocation->bytes = wide_bytes;
        cursor_skip(&in, event->pointer_size); /* the type's id */
        allocation->type = read_type_name(in);
    }
    return true;
}

/* An object's size divided by its chance of being sampled adds up to the true total, on average. */
static bool read_sample(const struct event *event, struct clr_allocation *allocation)
{
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 4 + 2 + event->pointer_size); /* heap kind, runtime instance, the type's id */
    allocation->type = cursor_utf16z(&in);
    cursor_skip(&in, event->pointer_size); /* address */
    double size = (double)cursor_u64(&in);
    if (!cursor_ok(&in) || size == 0)
        return false;
    double chance = -expm1(size * log1p(-1 / BYTES_PER_SAMPLE));
    allocation->bytes = (uint64_t)fmin(size / chance + 0.5, MAX_AMOUNT);
    return true;
}

bool decode_clr_allocation(const struct event *event, struct clr_allocation *allocation)
{
    return is_runtime_event(event, CLR_ALLOCATION_TICK)
               ? read_tick(event, allocation)
               : is_runtime_event(event, CLR_ALLOCATION_SAMPLED) && read_sample(event, allocation);
}

bool decode_clr_wait_ns(const struct event *event, uint64_t *nanoseconds)
{
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 1 + 2); /* flags, runtime instance */
    uint64_t bits = cursor_u64(&in);
    double duration;
    memcpy(&duration, &bits, sizeof duration);
    if (event->type->version < 1 || !cursor_ok(&in) || !(duration >= 0 && duration < MAX_AMOUNT))
        return false;
    *nanoseconds = (uint64_t)llround(duration);
    return true;
}

struct bytes decode_clr_exception_type(const struct event *event)
{
    return event->type->version >= 1 ? read_type_name(cursor_over(event->payload)) : (struct bytes){0};
}

struct bytes decode_clr_exception_message(const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    cursor_utf16z(&in);
    struct bytes message = cursor_utf16z(&in);
    return event->type->version >= 1 && cursor_ok(&in) ? message : (struct bytes){0};
}
