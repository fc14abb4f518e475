/* The events in which a rewritten trace says for which time it has a kind of events. Without them, it would
 * vouch for all its time. */
#ifndef JITSTACK_DECODE_NOTED_SPAN_H
#define JITSTACK_DECODE_NOTED_SPAN_H

#include "base/buffer.h"
#include "event/recording.h"
#include "model/time_span.h"

/* The span is on the recording's clock. False for any other event, and for a short one. */
bool decode_noted_span(const struct recording *recording, const struct event *event, uint32_t id,
                       struct time_span *span);
void encode_noted_span(struct time_span span, struct buffer *out);

#endif
