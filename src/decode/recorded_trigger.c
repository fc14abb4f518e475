#include "decode/recorded_trigger.h"

#include "decode/noted_span.h"

bool decode_recorded_trigger(const struct recording *recording, const struct event *event,
                             struct text_converter *converter, struct trigger *trigger)
{
    struct time_span time;
    if (!decode_noted_span(recording, event, JITSTACK_TRIGGER, &time))
        return true;
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 16); /* the span */
    uint32_t kind = cursor_u32(&in);
    uint64_t duration_ns = cursor_u64(&in);
    uint32_t cpu_percent = cursor_u32(&in);
    struct bytes type = cursor_utf16z(&in);
    if (!cursor_ok(&in) || kind >= TRIGGER_KIND_COUNT)
        return true;
    *trigger = (struct trigger){.kind = (enum trigger_kind)kind,
                                .pid = event->pid,
                                .time = time,
                                .duration_ns = duration_ns,
                                .cpu_percent = cpu_percent};
    struct buffer text = {0};
    text_to_utf8(converter, ENCODING_UTF16, type, &text);
    trigger_set_exception_type(trigger, buffer_string(&text));
    bool ok = !text.failed;
    buffer_deinit(&text);
    return ok;
}

void encode_recorded_trigger(const struct trigger *trigger, struct text_converter *converter,
                             struct buffer *out)
{
    encode_noted_span(trigger->time, out);
    buffer_integer(out, trigger->kind, 4);
    buffer_integer(out, trigger->duration_ns, 8);
    buffer_integer(out, trigger->cpu_percent, 4);
    text_to_utf16(converter, bytes_of(trigger->exception_type), out);
    buffer_integer(out, 0, 2);
}
