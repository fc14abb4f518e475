/* Perf maps and jitdumps. Call both functions between evidence_end_events and evidence_seal. */
#ifndef JITSTACK_TRACE_CODE_FILES_H
#define JITSTACK_TRACE_CODE_FILES_H

#include "trace/trace.h"

/* One that the user named. */
bool code_files_add(struct trace *trace, const char *path, struct error *error);

enum code_file_origin {
    CODE_FILE_GIVEN,
    CODE_FILE_FOUND,
    CODE_FILE_FOUND_AFTER_MAP, /* so what it lacks costs no name */
};

bool code_files_take(struct trace *trace, const struct source *source, enum code_file_origin origin,
                     struct error *error);

#endif
