/* Reads a perf-PID.map file: one "START SIZE NAME" a line, the numbers in hexadecimal. */
#ifndef JITSTACK_EVIDENCE_PERF_MAP_H
#define JITSTACK_EVIDENCE_PERF_MAP_H

#include "evidence/code_lists.h"

/* Fills a list that has its name, from which the process id comes. Counts the lines that it cannot read in
 * `*bad_lines`. */
bool perf_map_read(struct evidence *evidence, const char *text, struct code_list *list, uint64_t *bad_lines,
                   struct error *error);

#endif
