#include "decode/merged_coverage.h"

bool decode_merged_coverage(const struct event *event, struct time_span *span)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_COVERAGE)
        return false;
    struct cursor in = cursor_over(event->payload);
    span->from = (int64_t)cursor_u64(&in);
    span->until = (int64_t)cursor_u64(&in);
    return cursor_ok(&in);
}

void encode_merged_coverage(struct time_span span, struct buffer *out)
{
    buffer_integer(out, (uint64_t)span.from, 8);
    buffer_integer(out, (uint64_t)span.until, 8);
}
