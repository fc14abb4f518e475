/* Answers the recorder's commands in place of a NativeAOT program that has no diagnostics socket. Its
 * sessions have a header and no events, and end when the process does. The kernel's sampler supplies the
 * rest. */
#ifndef JITSTACK_COLLECT_STAND_IN_H
#define JITSTACK_COLLECT_STAND_IN_H

#include "collect/protocol.h"
#include "os/child.h"

struct stand_in;

/* A process that `is_held` is let go once the recording has begun. NULL when out of memory. */
struct stand_in *stand_in_create(uint32_t pid, bool is_held);
/* These two accept NULL. Call the second a few times a second; `child` may be zeroed, or another process. */
void stand_in_destroy(struct stand_in *stand_in);
void stand_in_watch(struct stand_in *stand_in, struct child *child);

/* Like endpoint_command. */
bool stand_in_command(struct stand_in *stand_in, struct bytes message, struct reply *reply, int *stream,
                      struct error *error);

/* Says that such a program has no events to give, or why the kernel will not sample it. Returns false. */
bool stand_in_refuse(const char *kernel_refusal, struct error *error);

#endif
