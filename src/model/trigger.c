#include "model/trigger.h"

#include "base/escape.h"

#include <inttypes.h>
#include <string.h>

void trigger_set_exception_type(struct trigger *trigger, const char *type)
{
    size_t size = (size_t)min_u64(strlen(type), MAX_TRIGGER_TYPE_SIZE - 1);
    while (size > 0 && (type[size] & 0xc0) == 0x80)
        size--;
    memcpy(trigger->exception_type, type, size);
    trigger->exception_type[size] = 0;
}

static void write_duration(struct buffer *out, uint64_t ns)
{
    bool is_long = ns >= 1000000000;
    uint64_t tenths = ns / (is_long ? 100000000 : 100000);
    buffer_format(out, " for %" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10, is_long ? "s" : "ms");
}

void write_trigger_phrase(struct buffer *out, const struct trigger *trigger)
{
    switch (trigger->kind) {
    case TRIGGER_SIGNAL:
        buffer_text(out, "the recorder was signalled");
        return;
    case TRIGGER_COMMAND:
        buffer_text(out, "`jitstack save` asked for it");
        return;
    case TRIGGER_EXCEPTION:
        escape_text(out, ESCAPE_TERMINAL, trigger->exception_type);
        buffer_text(out, " was thrown");
        return;
    case TRIGGER_GC_PAUSE:
        buffer_text(out, "a GC paused the process");
        break;
    case TRIGGER_STALL:
        buffer_text(out, "the thread pool had been short of threads");
        break;
    default:
        buffer_format(out, "the process had used %" PRIu32 "%% of a processor", trigger->cpu_percent);
    }
    write_duration(out, trigger->duration_ns);
}

const char *trigger_key(enum trigger_kind kind)
{
    static const char *const keys[TRIGGER_KIND_COUNT] = {
        [TRIGGER_SIGNAL] = "signal",     [TRIGGER_COMMAND] = "command", [TRIGGER_EXCEPTION] = "exception",
        [TRIGGER_GC_PAUSE] = "gc_pause", [TRIGGER_STALL] = "stall",     [TRIGGER_CPU] = "cpu"};
    return keys[kind];
}
