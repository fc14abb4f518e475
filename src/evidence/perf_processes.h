/* The processes, threads and mappings of a perf.data file, whose events come in time order.
 *
 * The kernel reports no unmapping. A mapping holds until another covers it or its process runs a new program.
 * Anonymous memory, where JIT compilers put their code, is no image. */
#ifndef JITSTACK_EVIDENCE_PERF_PROCESSES_H
#define JITSTACK_EVIDENCE_PERF_PROCESSES_H

#include "evidence/evidence.h"

/* Takes every event of such a file. */
bool perf_processes_add_event(struct evidence *evidence, const struct event *event);
/* Call it before the tables of processes and threads are sealed, and the next one after. */
bool perf_processes_end_events(struct evidence *evidence);
bool perf_processes_find_jit_memory(struct evidence *evidence);
/* Turns mappings into images. */
bool perf_processes_seal(struct evidence *evidence);

#endif
