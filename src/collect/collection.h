/* What the two ways of recording share: from a .NET runtime, and from an ETW session. */
#ifndef JITSTACK_COLLECT_COLLECTION_H
#define JITSTACK_COLLECT_COLLECTION_H

#include "base/buffer.h"
#include "base/error.h"
#include "collect/status.h"

/* The caller sets the first five fields and an exit status of -1, and zeroes the rest. */
struct collection {
    double seconds; /* 0 is no limit */
    struct window_limits limits;
    bool force; /* the output may replace a trace */
    /* Called about ten times a second. */
    struct progress_answer (*on_progress)(void *context, const struct collect_status *status);
    void *context;

    /* For a later life of a process that is followed. */
    double deadline;  /* in steady seconds, in place of `seconds`; 0 for none */
    const char *stem; /* of the default path, which is then only numbered */

    struct collect_status status;
    struct buffer exit_phrase;
    struct buffer path;
    struct buffer name;     /* of the process or session; safe to print on a terminal */
    struct buffer problems; /* holds those of the status */
    bool has_claimed_path;  /* with an empty file */
    bool has_written;       /* there is a trace, which can be so after a failure too */
};

/* Also removes the empty file that held the path, if no trace was written. */
void collection_deinit(struct collection *collection);

/* Refuses a path that does not suit a recording of .NET processes with these limits. */
bool check_recording_path(const struct collection *collection, const char *path, struct error *error);
/* With a NULL path, it makes one from the name in dotnet-trace's pattern, and creates an empty file there so
 * that no other recorder takes the same. False when out of memory. */
bool collection_set_path(struct collection *collection, const char *path, const char *extension);
/* Whether an output there is a pipe or a device. */
bool path_is_stream(const char *path);

#endif
