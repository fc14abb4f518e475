/* The samples of nettrace 6's Universal providers. These events have stable names, but no stable ids. */
#ifndef JITSTACK_DECODE_UNIVERSAL_EVENTS_H
#define JITSTACK_DECODE_UNIVERSAL_EVENTS_H

#include "base/buffer.h"
#include "event/event.h"

static inline bool is_universal_sample(const struct event_type *type)
{
    return type->provider == PROVIDER_UNIVERSAL_EVENTS && strcmp(type->name, "cpu") == 0;
}

static inline bool is_universal_switch(const struct event_type *type)
{
    return type->provider == PROVIDER_UNIVERSAL_EVENTS && strcmp(type->name, "cswitch") == 0;
}

/* How many of the file's sample intervals it stands for. */
static inline uint64_t decode_universal_weight(const struct event *event)
{
    struct cursor payload = cursor_over(event->payload);
    return min_u64(cursor_varuint(&payload), UINT32_MAX);
}

#endif
