/* From paths to the files of a recording. Files are known by content, never by name. */
#ifndef JITSTACK_TRACE_INPUTS_H
#define JITSTACK_TRACE_INPUTS_H

#include "trace/trace.h"

/* Adds the trace at the path, or the traces in the archive there. */
bool inputs_add(struct trace *trace, const char *path, struct error *error);

/* The same for a file that was found in a folder. One that is no trace, or is added already, is passed over,
 * with a warning if it may be one. */
bool inputs_add_if_trace(struct trace *trace, const char *path, struct error *error);
/* The same, but a nettrace on a pipe becomes the trace's live input, of which only the header is read. */
bool inputs_add_live(struct trace *trace, const char *path, struct error *error);
/* The same for an open source, which it takes over. */
bool inputs_take(struct trace *trace, struct source *opened, struct error *error);
/* Adds the files that PerfView writes beside x.etl when it does not merge them, unless they are added
 * already. */
bool inputs_add_siblings(struct trace *trace, const char *path, struct error *error);
/* Opens a file and notes it as an input, so that no output replaces it. */
struct source *inputs_open(struct trace *trace, const char *path, struct error *error);

/* Appends a map file's text as valid UTF-8. */
bool inputs_read_text(struct trace *trace, const char *path, struct buffer *text, struct error *error);
bool inputs_read_source(struct trace *trace, const struct source *source, struct buffer *text,
                        struct error *error);
/* Adds to the diagnosis what was left out of archives. */
bool inputs_warn_of_archives(struct trace *trace);

#endif
