/* The event in which `jitstack collect` notes what ended a process. The process is the event's own. */
#ifndef JITSTACK_DECODE_RECORDED_EXIT_H
#define JITSTACK_DECODE_RECORDED_EXIT_H

#include "base/text.h"
#include "event/event.h"
#include "model/exit_cause.h"

/* As in struct exit_cause, but the texts are UTF-16. */
struct recorded_exit {
    enum exit_reason reason;
    int32_t status;
    uint32_t signal;
    struct bytes exception_type;
    struct bytes message;
    struct bytes stack;
};

/* False for any other event, and for a short one. */
bool decode_recorded_exit(const struct event *event, struct recorded_exit *exit);
void encode_recorded_exit(const struct exit_cause *cause, struct text_converter *converter,
                          struct buffer *out);

#endif
