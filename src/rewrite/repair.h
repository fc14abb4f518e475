/* Carries out a repair's plan. */
#ifndef JITSTACK_REWRITE_REPAIR_H
#define JITSTACK_REWRITE_REPAIR_H

#include "event/writer.h"
#include "rewrite/repair_plan.h"

/* Writes the recording's events, with the plan's changes. */
bool repair_write(const struct repair_plan *plan, const struct stack_source *source, struct writer *writer,
                  struct error *error);
/* For a file whose events are written already, up to the time `end`: adds the records that belong after them.
 */
bool repair_append(const struct repair_plan *plan, int64_t end, struct writer *writer);

#endif
