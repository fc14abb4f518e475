/* Finds, among all that a process wrote to its standard error, what its runtime wrote as it died. The runtime
 * sends no event of that: it aborts before its buffers are flushed. */
#ifndef JITSTACK_COLLECT_DEATH_MESSAGE_H
#define JITSTACK_COLLECT_DEATH_MESSAGE_H

#include "model/exit_cause.h"

/* A zeroed one is none. The texts are as the process wrote them, so they need not be valid UTF-8. */
struct death_message {
    enum exit_reason reason;
    struct buffer exception_type;
    struct buffer message;
    struct buffer stack;
    size_t end;          /* the offset after its last line */
    size_t previous_end; /* likewise, of the message before it; or 0 */
};

/* Takes the last one, and no line that is not part of it. False when out of memory. */
bool death_message_find(struct death_message *found, struct bytes output);
void death_message_deinit(struct death_message *message);

#endif
