#include "decode/recorded_exit.h"

bool decode_recorded_exit(const struct event *event, struct recorded_exit *exit)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_EXIT)
        return false;
    struct cursor in = cursor_over(event->payload);
    uint32_t reason = cursor_u32(&in);
    exit->reason = reason < REASON_COUNT ? (enum exit_reason)reason : REASON_UNKNOWN;
    exit->status = (int32_t)cursor_u32(&in);
    exit->signal = cursor_u32(&in);
    exit->exception_type = cursor_utf16z(&in);
    exit->message = cursor_utf16z(&in);
    exit->stack = cursor_utf16z(&in);
    return cursor_ok(&in);
}

void encode_recorded_exit(const struct exit_cause *cause, struct text_converter *converter,
                          struct buffer *out)
{
    buffer_integer(out, cause->reason, 4);
    buffer_integer(out, (uint32_t)cause->status, 4);
    buffer_integer(out, cause->signal, 4);
    const char *const texts[] = {cause->exception_type, cause->message, cause->stack};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        text_to_utf16(converter, bytes_of(texts[i] ? texts[i] : ""), out);
        buffer_integer(out, 0, 2);
    }
}
