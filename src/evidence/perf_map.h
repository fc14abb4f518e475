/* Reads a perf-PID.map file: one "START SIZE NAME" a line, the numbers in hexadecimal. */
#ifndef JITSTACK_EVIDENCE_PERF_MAP_H
#define JITSTACK_EVIDENCE_PERF_MAP_H

#include "evidence/evidence.h"

/* Call it between evidence_end_events and evidence_seal. The process id comes from the file's name;
 * without one, the recording must be of a single process. Counts the lines that it cannot read in
 * `*bad_lines`. */
bool perf_map_add(struct evidence *evidence, const char *path, const char *text, uint64_t *bad_lines,
                  struct error *error);
/* Turns the lines of all maps into claims. */
bool perf_map_seal(struct evidence *evidence);

/* The runtime ends the name of a method with how it was compiled. */
enum tier perf_map_tier(struct bytes name);

#endif
