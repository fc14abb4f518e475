/* What the commands that read traces share: their options, the open trace, and its warnings. */
#ifndef JITSTACK_CLI_SESSION_H
#define JITSTACK_CLI_SESSION_H

#include "command.h"

extern const struct option_spec input_options[];
extern const struct option_spec filter_options[];
extern const struct option_spec stack_options[];
extern const struct option_spec detail_options[];
extern const struct option_spec symbol_options[];
extern const struct option_spec metric_options[];

/* Fills a zeroed filter. False after a message. Always call free_filter. */
bool read_filter(const struct arguments *arguments, jst_filter *filter);
void free_filter(jst_filter *filter);

/* The width that text is fitted to: COLUMNS, or else the terminal's, or else 120. */
size_t output_columns(void);

struct session {
    const struct arguments *arguments;
    jst_trace *trace;
    jst_filter filter;
    jst_metric metric;
    jst_profile *profile;
    size_t warnings_printed;
};

/* Checks the shared options, opens the operands as one trace, and prints its warnings. Always call
 * session_close. */
enum exit_status session_open(struct session *session, const struct arguments *arguments);

/* session_open, and then a profile by the metric and filter options. */
enum exit_status session_open_profile(struct session *session, const struct arguments *arguments,
                                      bool keep_order);

/* The same from options that the command has begun. Their metric counts unless one is given. */
enum exit_status session_open_profile_with(struct session *session, const struct arguments *arguments,
                                           jst_profile_options options);

/* Its second half, which replaces any earlier profile. */
enum exit_status session_make_profile(struct session *session, jst_profile_options options);

/* Completes options that the command has begun from the command line. Call free_profile_options then. */
void session_fill_options(const struct session *session, jst_profile_options *options);
void free_profile_options(jst_profile_options *options);

bool is_metric_given(const struct arguments *arguments);

/* Returns the status to exit with, which --strict can change. */
enum exit_status session_close(struct session *session, enum exit_status status);

#endif
