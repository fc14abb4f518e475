/* The waits that follow a recording: for the reader of its stream, and for its command to end. The caller
 * is still asked for progress, and can cut them short. */
#ifndef JITSTACK_COLLECT_FINAL_WAITS_H
#define JITSTACK_COLLECT_FINAL_WAITS_H

#include "collect/recorder.h"

/* Sends the rest of a stream, and closes it. If the reader is given up on, the journal's failure is
 * ETIMEDOUT. */
void deliver_stream(struct recorder *recorder);

/* Returns the exit status of a command that ended by itself, and otherwise -1. */
int await_command(struct recorder *recorder);

#endif
