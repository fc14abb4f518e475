/* Decides which events a trim keeps: those that its filters select, their stacks, the events that
 * they need, and the records of the machine and of the selected processes, whatever their time or provider.
 */
#ifndef JITSTACK_REWRITE_SELECTION_H
#define JITSTACK_REWRITE_SELECTION_H

#include "rewrite/trim.h"

/* Whether it can keep some of a process's events and leave others. */
bool selection_splits_processes(const struct trim *trim);
/* Call it once, before selection_read. */
bool selection_prepare(struct trim *trim, const struct evidence *evidence, struct error *error);
/* Visits the kept events in time order, and counts the selected ones in the trim. `flushed`, unless NULL, is
 * flushed whenever a live input pauses. */
bool selection_read(struct trim *trim, const struct stack_source *source, event_visitor *visit, void *context,
                    struct writer *flushed, struct error *error);

#endif
