/* Where a rewritten trace goes: a file, a stream, or a zip archive that also gets the inputs' symbols. */
#ifndef JITSTACK_TRACE_DESTINATION_H
#define JITSTACK_TRACE_DESTINATION_H

#include "event/writer.h"
#include "trace/trace.h"

struct destination {
    struct trace *trace;
    const char *path;
    struct output output;
    struct source *staged; /* holds the trace until it is complete, if the output cannot take it directly */
    struct output staging;
    struct writer *writer;
    bool is_bundle;        /* unless only one of its processes is written */
    struct time_span kept; /* of the trace; all of it, unless the caller sets this */
};

/* Refuses files that cannot be written as one. */
bool check_writable(const struct trace *trace, struct error *error);
/* Always call destination_close, which returns whether all went well. */
bool destination_open(struct destination *destination, struct trace *trace, const char *path, bool compresses,
                      struct error *error);
/* Without a writer, the recording's one file is copied. */
bool destination_open_for_copy(struct destination *destination, struct trace *trace, const char *path,
                               struct error *error);
bool destination_close(struct destination *destination, bool ok, struct error *error);

#endif
