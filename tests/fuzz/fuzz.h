/* What the fuzz targets share. docs/internals/testing.md says how to run them. */
#ifndef JITSTACK_FUZZ_H
#define JITSTACK_FUZZ_H

#include "image/line_table.h"
#include "image/symbol_table.h"
#include "jitstack.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
_Noreturn void fuzz_fail(const char *what);

/* A file in memory. */
struct fuzz_file {
    struct source *source;
    char path[32];
};

struct fuzz_file fuzz_file_create(struct bytes content);

/* Both pass on success. A failure must name its cause: memory does not run out here. */
bool fuzz_explained(bool ok, const struct error *error);
bool fuzz_succeeded(jst_error *error);

/* Each symbol of a sealed table must be found at its own addresses. */
void check_symbols(const struct symbol_table *table);
/* Opens a trace through the public API, and does one of the things that a user can do with it. */
void exercise_trace(struct bytes content);
/* Looks up all that a table can tell, and destroys it. Accepts NULL. */
void exercise_lines(struct line_table *table);

#endif
