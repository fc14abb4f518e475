/* An open trace: its files, what the first pass learned from them, and its search for symbols.
 * trace/opening.h fills it. */
#ifndef JITSTACK_TRACE_TRACE_H
#define JITSTACK_TRACE_TRACE_H

#include "base/error.h"
#include "evidence/evidence.h"
#include "model/overview.h"
#include "os/output.h"
#include "os/unpack.h"
#include "stacks/stack_source.h"
#include "symbols/frame_details.h"
#include "symbols/symbolizer.h"

enum activity {
    ACTIVITY_READING,
    ACTIVITY_DOWNLOADING,
    ACTIVITY_UNPACKING
};

struct progress {
    enum activity activity;
    const char *name; /* of the file; safe to print on a terminal */
    uint64_t done;    /* in bytes */
    uint64_t total;   /* 0 if unknown */
    bool is_finished;
};

/* A zeroed one is empty. It points into itself, so it must not move once it has an input. */
struct trace {
    struct source_list traces;
    struct source_list parts;              /* of the traces that are bundles */
    struct source_list archives;           /* which may hold symbols too */
    VECTOR(const struct source *) lenders; /* traces that only name the code of a perf.data file */
    VECTOR(struct file_identity) inputs;   /* every file that was read */
    struct buffer archive_warnings;        /* each ends with a NUL; they wait for the diagnosis */
    struct recording recording;
    struct timeline timeline;
    struct evidence evidence;
    struct stack_source stack_source;
    struct overview overview;
    struct source *live; /* the one input, if it is a stream that has not been read yet */
    struct arena texts;  /* of the overview */
    struct symbolizer symbolizer;
    struct line_files line_files;
    struct detail_finder detail_finder;
    bool uses_symbols;
    bool force;                                                   /* outputs may replace other traces */
    bool (*on_progress)(void *context, struct progress progress); /* optional; false cancels */
    void *progress_context;
    bool is_cancelled; /* until trace_end_work */
};

void trace_deinit(struct trace *trace);

/* A copy that lasts as long as the trace. It is made valid UTF-8, which JSON needs and a path need not be. */
const char *trace_keep_text(struct trace *trace, const char *text);
bool trace_warn(struct trace *trace, const char *format, ...) PRINTF_LIKE(2);

/* Refuses to replace one of the trace's inputs. */
bool trace_open_output(const struct trace *trace, struct output *output, const char *path,
                       struct error *error);

/* Call it when work that names code has failed. If the work only lacked the unnamed addresses, this gathers
 * them in a pass of their own and returns true, and the caller starts the work again. That happens once. */
bool trace_gather_wanted_addresses(struct trace *trace, struct error *error);

/* False if the caller wants the work to stop. */
bool trace_report_progress(struct trace *trace, struct progress progress);
/* Ends each piece of work that can report progress. Passes `ok` on, and explains a cancellation. */
bool trace_end_work(struct trace *trace, bool ok, struct error *error);

#endif
