/* What ended a process, as far as its recorder could tell. */
#ifndef JITSTACK_MODEL_EXIT_CAUSE_H
#define JITSTACK_MODEL_EXIT_CAUSE_H

#include "base/buffer.h"

/* Files hold these numbers. */
enum exit_reason {
    REASON_UNKNOWN = 0, /* there is only the status or the signal; also any that a later version adds */
    REASON_UNHANDLED_EXCEPTION = 1,
    REASON_FAIL_FAST = 2,
    REASON_STACK_OVERFLOW = 3,
    REASON_FATAL_ERROR = 4,
    REASON_OUT_OF_MEMORY = 5, /* the runtime said so */
    REASON_OOM_KILLER = 6,
    REASON_COUNT
};

struct exit_cause {
    enum exit_reason reason;
    int32_t status;  /* as a shell gives it; -1 if it is unknown */
    uint32_t signal; /* 0 if there was none, or it is unknown */
    /* UTF-8, not escaped; NULL or empty if there is none. */
    const char *exception_type;
    const char *message;
    const char *stack; /* in the runtime's words, a frame a line, innermost first */
};

/* Appends what follows "died" or "exited", such as " of a stack overflow", on one line for a terminal. */
void write_exit_phrase(struct buffer *out, const struct exit_cause *cause, bool has_died);
/* Appends the name, such as "SIGKILL", or else "signal" and the number. */
void write_signal_name(struct buffer *out, uint32_t signal);
void write_exit_status(struct buffer *out, int32_t status);
/* For JSON; NULL if nothing but a status is known. */
const char *exit_cause_key(const struct exit_cause *cause);

#endif
