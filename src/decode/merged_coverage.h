/* The event in which a merged nettrace says for which time it has JIT events. Without it, those of one input
 * would vouch for the time of the others. */
#ifndef JITSTACK_DECODE_MERGED_COVERAGE_H
#define JITSTACK_DECODE_MERGED_COVERAGE_H

#include "base/buffer.h"
#include "event/event.h"
#include "model/time_span.h"

/* The span is in the file's ticks. False for any other event, and for a short one. */
bool decode_merged_coverage(const struct event *event, struct time_span *span);
void encode_merged_coverage(struct time_span span, struct buffer *out);

#endif
