/* Keeps a journal's file within its limits. Another thread copies the window to a new file, which then takes
 * the old one's name in one step, so the path has a whole window at every instant. */
#ifndef JITSTACK_COLLECT_ROLL_OVER_H
#define JITSTACK_COLLECT_ROLL_OVER_H

#include "collect/journal.h"

/* Starts one that is due, or ends one whose copy is ready. The journal must have just been flushed. */
void roll_over_advance(struct journal *journal);
/* Whether the file must not grow until roll_over_advance has been called, which then waits for the copy. */
bool roll_over_is_urgent(const struct journal *journal);
/* Cuts the flushed file to the window, as far as it can, and starts no more. */
void roll_over_end(struct journal *journal);
/* Waits for one that is under way, and drops it. */
void roll_over_abandon(struct journal *journal);

#endif
