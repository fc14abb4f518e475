#include "decode/noted_span.h"

static int64_t bound_on_clock(const struct recording *recording, uint32_t file, int64_t ticks)
{
    return ticks == INT64_MIN || ticks == INT64_MAX ? ticks : recording_time(recording, file, ticks);
}

bool decode_noted_span(const struct recording *recording, const struct event *event, uint32_t id,
                       struct time_span *span)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != id)
        return false;
    struct cursor in = cursor_over(event->payload);
    span->from = bound_on_clock(recording, event->file, (int64_t)cursor_u64(&in));
    span->until = bound_on_clock(recording, event->file, (int64_t)cursor_u64(&in));
    return cursor_ok(&in);
}

void encode_noted_span(struct time_span span, struct buffer *out)
{
    buffer_integer(out, (uint64_t)span.from, 8);
    buffer_integer(out, (uint64_t)span.until, 8);
}
