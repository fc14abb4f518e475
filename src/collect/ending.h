/* The last records of a recording, which go into the room that the journal has set aside for them. */
#ifndef JITSTACK_COLLECT_ENDING_H
#define JITSTACK_COLLECT_ENDING_H

#include "collect/recorder.h"

/* Writes how the recording ended, and then what PerfView needs to name its frames. Counts the frames in the
 * status. */
bool ending_write(struct recorder *recorder, struct collect_status *status, struct error *error);

#endif
