/* The recorder's event that says what ended its target. */
#ifndef JITSTACK_COLLECT_EXIT_NOTE_H
#define JITSTACK_COLLECT_EXIT_NOTE_H

#include "collect/recorder.h"

/* NULL unless the target's own end stopped the recording. */
const struct exit_cause *exit_note_cause(const struct recorder *recorder);
/* Call it after the last event of the runtime. False when out of memory. */
bool exit_note_write(struct recorder *recorder);

#endif
