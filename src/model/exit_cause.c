#include "model/exit_cause.h"

#include "base/escape.h"
#include "base/query_strings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_SHOWN_MESSAGE = 200
};

static const struct {
    const char *key;
    const char *phrase;
} reasons[REASON_COUNT] = {
    [REASON_UNHANDLED_EXCEPTION] = {"unhandled_exception", " of an unhandled "},
    [REASON_FAIL_FAST] = {"fail_fast", " in Environment.FailFast"},
    [REASON_STACK_OVERFLOW] = {"stack_overflow", " of a stack overflow"},
    [REASON_FATAL_ERROR] = {"fatal_error", " of a fatal "},
    [REASON_OUT_OF_MEMORY] = {"out_of_memory", " because its runtime ran out of memory"},
    [REASON_OOM_KILLER] = {"oom_killer", " of SIGKILL from the kernel's OOM killer"},
};

void write_signal_name(struct buffer *out, uint32_t signal)
{
    /* Only those whose numbers the POSIX systems agree on, and Linux's SIGBUS. */
    static const char *const names[] = {
        [1] = "HUP",   [2] = "INT",   [3] = "QUIT",  [4] = "ILL",   [5] = "TRAP",
        [6] = "ABRT",  [7] = "BUS",   [8] = "FPE",   [9] = "KILL",  [11] = "SEGV",
        [13] = "PIPE", [14] = "ALRM", [15] = "TERM", [24] = "XCPU", [25] = "XFSZ"};
    if (signal < COUNT_OF(names) && names[signal])
        buffer_format(out, "SIG%s", names[signal]);
    else
        buffer_format(out, "signal %" PRIu32, signal);
}

void write_exit_status(struct buffer *out, int32_t status)
{
    /* Windows' own codes are known in hexadecimal. */
    buffer_format(out, status < 0 ? "status 0x%08" PRIx32 : "status %" PRIu32, (uint32_t)status);
}

static void write_shortened(struct buffer *out, const char *text)
{
    size_t size = (size_t)min_u64(strlen(text), MAX_SHOWN_MESSAGE);
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    char line[MAX_SHOWN_MESSAGE + 1];
    snprintf(line, sizeof line, "%.*s", (int)size, text);
    line[hide_query_strings(line, size)] = '\0';
    for (char *at = line; (at = strchr(at, '\n'));)
        *at = ' ';
    escape_text(out, ESCAPE_TERMINAL, line);
    buffer_text(out, text[size] ? "..." : "");
}

void write_exit_phrase(struct buffer *out, const struct exit_cause *cause, bool has_died)
{
    if (cause->reason != REASON_UNKNOWN) {
        buffer_text(out, reasons[cause->reason].phrase);
        bool has_type = cause->exception_type && *cause->exception_type;
        if (cause->reason == REASON_UNHANDLED_EXCEPTION)
            write_shortened(out, has_type ? cause->exception_type : "exception");
        if (cause->reason == REASON_FATAL_ERROR)
            write_shortened(out, has_type ? cause->exception_type : "error");
        if (cause->message && *cause->message) {
            buffer_text(out, " (\"");
            write_shortened(out, cause->message);
            buffer_text(out, "\")");
        }
    } else if (cause->signal != 0) {
        buffer_text(out, has_died ? " of " : " on ");
        write_signal_name(out, cause->signal);
    } else if (cause->status != -1) {
        buffer_text(out, " with ");
        write_exit_status(out, cause->status);
    }
}

const char *exit_cause_key(const struct exit_cause *cause)
{
    return cause->reason == REASON_UNKNOWN && cause->signal != 0 ? "signal" : reasons[cause->reason].key;
}
