/* The calls in a method's IL. A callee is known by its name and its count of parameters, and not by its type:
 * an override has another type than the method that the IL names. */
#ifndef JITSTACK_IMAGE_IL_CALLS_H
#define JITSTACK_IMAGE_IL_CALLS_H

#include "image/ecma.h"
#include "image/pe.h"

enum {
    LARGEST_IL = 1 << 20, /* the JIT neither optimizes nor inlines beyond 60,000 bytes */
    CALLEE_UNKNOWN = 0,   /* stands for a call through a delegate or a pointer */
};

struct il_call {
    uint32_t callee; /* from il_callee, or CALLEE_UNKNOWN */
    uint32_t offset;
};

struct il_calls {
    VECTOR(struct il_call) calls;
    uint64_t bytes_read;
};

/* A hash. It ignores the interface that the name of an explicit implementation starts with. */
uint32_t il_callee(struct bytes name, uint32_t parameter_count);
/* The same for a MethodDef, MemberRef or MethodSpec. */
uint32_t il_callee_of_token(const struct ecma *ecma, uint32_t token);

/* Appends the calls of a MethodDef, sorted by callee and offset. If its IL is missing or damaged, it appends
 * none and clears `*is_read`. */
bool il_calls_read(struct il_calls *list, const struct pe *pe, const struct ecma *ecma, uint32_t token,
                   bool *is_read);

#endif
