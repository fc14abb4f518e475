/* What stands behind the public handles. */
#ifndef JITSTACK_API_API_H
#define JITSTACK_API_API_H

#include "jitstack.h"
#include "trace/filters.h"
#include "trace/opening.h"

struct jst_trace {
    struct trace state;
    bool (*progress)(void *context, const jst_progress *progress);
    void *progress_context;
    struct stack_table resolved; /* has the one frame of the last jst_trace_resolve */
    jst_frame resolved_frame;
    jst_file *files; /* room for each file of the overview */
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

bool api_read_filter(const jst_filter *given, struct filter_choice *choice, struct error *error);

/* Commits if `ok`, closes, and gives the result. */
jst_error *api_finish_output(struct output *output, bool ok, struct error *error);

/* Gives the text to the caller, or frees it if `receiver` is NULL. */
bool api_hand_over_text(struct buffer *text, char **receiver);

#endif
