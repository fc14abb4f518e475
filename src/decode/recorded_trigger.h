/* The event in which a window that `jitstack collect` saved says why it was saved. */
#ifndef JITSTACK_DECODE_RECORDED_TRIGGER_H
#define JITSTACK_DECODE_RECORDED_TRIGGER_H

#include "base/text.h"
#include "event/recording.h"
#include "model/trigger.h"

/* Leaves the trigger alone for any other event, and for a short one. False when out of memory. */
bool decode_recorded_trigger(const struct recording *recording, const struct event *event,
                             struct text_converter *converter, struct trigger *trigger);
void encode_recorded_trigger(const struct trigger *trigger, struct text_converter *converter,
                             struct buffer *out);

#endif
