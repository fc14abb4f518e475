/* Tells apart the files of processes that had the same id on one boot: in two containers, or one after the
 * other. Their headers are alike, so their events are compared. */
#ifndef JITSTACK_EVIDENCE_SAME_PROCESS_H
#define JITSTACK_EVIDENCE_SAME_PROCESS_H

#include "evidence/evidence.h"

/* Gives each such process after the first a new id, in the headers of its files. The evidence must then be
 * gathered again. Refuses a file that could be of either process. */
bool tell_processes_apart(const struct evidence *evidence, bool *has_renumbered, struct error *error);

#endif
