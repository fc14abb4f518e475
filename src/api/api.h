/* What stands behind the public handles. */
#ifndef JITSTACK_API_API_H
#define JITSTACK_API_API_H

#include "base/error.h"
#include "evidence/evidence.h"
#include "jitstack.h"
#include "model/overview.h"
#include "os/output.h"
#include "os/unpack.h"
#include "stacks/filter.h"
#include "stacks/stack_source.h"
#include "symbols/frame_details.h"
#include "symbols/symbolizer.h"

struct jst_trace {
    struct source_list traces;
    struct source_list archives;         /* which may hold symbols too */
    VECTOR(struct file_identity) inputs; /* every file that was read */
    struct buffer archive_warnings;      /* each ends with a NUL; they wait for the diagnosis */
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
    struct stack_table resolved; /* has the one frame of the last jst_trace_resolve */
    jst_frame resolved_frame;
    VECTOR(jst_file) files;
    bool uses_symbols;
    bool force; /* outputs may replace other traces */
    bool (*progress)(void *context, const jst_progress *progress);
    void *progress_context;
    bool is_cancelled; /* until api_end_work */
};

/* The public form of a result. */
jst_error *api_result(bool ok, const struct error *error);

/* For the start of a public function. */
#define API_REQUIRE(argument) \
    do { \
        if (!(argument)) \
            return api_missing(__func__, #argument); \
    } while (0)
jst_error *api_missing(const char *function, const char *argument);

/* Copies a caller's options over defaults of the size that this version knows. */
bool api_read_options(void *known, size_t known_size, const void *given, struct error *error);

/* Refuses a process that the trace does not have. */
bool api_read_filter(const jst_trace *trace, const jst_filter *given, struct filter *filter,
                     struct error *error);

bool api_open_output(const jst_trace *trace, struct output *output, const char *path, struct error *error);
/* Commits if `ok`, closes, and gives the result. */
jst_error *api_finish_output(struct output *output, bool ok, struct error *error);

/* Gives the text to the caller, or frees it if `receiver` is NULL. */
bool api_hand_over_text(struct buffer *text, char **receiver);
/* False if the caller wants the work to stop. */
bool api_report_progress(jst_trace *trace, jst_progress progress);
/* Ends each public function that can report progress. Passes `ok` on, and explains a cancellation. */
bool api_end_work(jst_trace *trace, bool ok, struct error *error);

/* Reads the inputs for the first time, and seals the timeline. */
bool api_learn_code(jst_trace *trace, const jst_open_options *options, struct error *error);
/* Makes sure of a timeline: a live stream is read to its end first. */
bool api_settle(jst_trace *trace, struct error *error);
/* Settles, unless the trace is live and a filter needs no more than each event tells. */
bool api_settle_for(jst_trace *trace, const jst_filter *filter, struct error *error);
/* Call it after a pass that may have been over a live stream. */
bool api_end_pass(jst_trace *trace);

#endif
