/* The records that PerfView and dotnet-trace need at the end of a recording to name its frames. */
#ifndef JITSTACK_COLLECT_FINAL_NAMES_H
#define JITSTACK_COLLECT_FINAL_NAMES_H

#include "collect/names_tally.h"
#include "event/writer.h"
#include "os/output.h"
#include "os/unpack.h"

/* Set the first six members. */
struct final_names {
    struct source *file; /* all that has been written; it is taken over */
    const struct names_tally *tally;
    int64_t end;
    struct writer *writer;
    const struct output *output;          /* of the writer */
    const struct source_list *held_files; /* of a container; can be NULL */

    uint64_t frames; /* of samples, without those in native libraries */
    uint64_t named_frames;
};

/* A write that fails is left to the output. */
bool final_names_append(struct final_names *names, struct error *error);

#endif
