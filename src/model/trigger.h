/* What made a recorder save its window. */
#ifndef JITSTACK_MODEL_TRIGGER_H
#define JITSTACK_MODEL_TRIGGER_H

#include "base/buffer.h"
#include "model/time_span.h"

/* Files hold these numbers. */
enum trigger_kind {
    TRIGGER_NONE = 0, /* also any that a later version adds */
    TRIGGER_SIGNAL = 1,
    TRIGGER_COMMAND = 2,
    TRIGGER_EXCEPTION = 3,
    TRIGGER_GC_PAUSE = 4,
    TRIGGER_STALL = 5,
    TRIGGER_CPU = 6,
    TRIGGER_KIND_COUNT
};

enum {
    MAX_TRIGGER_TYPE_SIZE = 256
};

struct trigger {
    enum trigger_kind kind;
    uint32_t pid;          /* of the process in which it happened; any for a request */
    struct time_span time; /* in ticks; empty for what has no length */
    uint64_t duration_ns;  /* of the pause or stall, or over which the CPU was measured */
    uint32_t cpu_percent;  /* of one processor */
    char exception_type[MAX_TRIGGER_TYPE_SIZE]; /* UTF-8, not escaped */
};

static inline bool trigger_is_request(enum trigger_kind kind)
{
    return kind == TRIGGER_SIGNAL || kind == TRIGGER_COMMAND;
}

/* Keeps whole characters of the UTF-8 text, as many as fit. */
void trigger_set_exception_type(struct trigger *trigger, const char *type);
/* Appends what follows "because", for a terminal. */
void write_trigger_phrase(struct buffer *out, const struct trigger *trigger);
/* For JSON and the names of files. */
const char *trigger_key(enum trigger_kind kind);

#endif
