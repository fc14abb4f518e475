/* `threads` and `timeline`, which show the same thread states by thread and by process. */
#include "session.h"
#include "times.h"

static const struct option_spec instant_options[] = {
    {"at", 0, "TIME", "show what each thread is doing at this time, not at the end"},
    {0},
};

static const struct option_spec text_options[] = {
    {"full-names", 0, NULL, "show whole frame names, not C# names fitted to the terminal"},
    {"json", 0, NULL, "write JSON"},
    {0},
};

static enum exit_status show(struct arguments *arguments,
                             jst_error *(*write)(const jst_profile *, const jst_text_options *, const char *))
{
    const char *at = option_value(arguments, "at");
    jst_profile_options profile = {
        .metric = JST_METRIC_WALL, .fall_back = true, .explain = true, .async = true, .has_instant = at};
    if (at && !parse_seconds(arguments, "at", at, &profile.instant_seconds))
        return EXIT_USAGE;
    jst_text_options text = {.size = sizeof text,
                             .json = option_value(arguments, "json"),
                             .columns = output_columns(),
                             .full_names = option_value(arguments, "full-names")};
    struct session session;
    enum exit_status status = session_open_profile_with(&session, arguments, profile);
    if (status == EXIT_DONE)
        status = status_of(write(session.profile, &text, "-"));
    return session_close(&session, status);
}

static enum exit_status run_threads(struct arguments *arguments)
{
    return show(arguments, jst_profile_write_threads);
}

static enum exit_status run_timeline(struct arguments *arguments)
{
    return show(arguments, jst_profile_write_timeline);
}

const struct command threads_command = {
    .name = "threads",
    .summary = "Shows each thread's time, what it is doing, and whom it waits for.",
    .usage = "TRACE... [options]",
    .example = "hang.nettrace --at 12s",
    .groups = {instant_options, text_options, filter_options, symbol_options, input_options},
    .run = run_threads,
};

const struct command timeline_command = {
    .name = "timeline",
    .summary = "Shows processes by start and exit, what the last one waited for, and GC pauses.",
    .usage = "TRACE... [options]",
    .example = "shutdown.etl --last 30s",
    .groups = {text_options, filter_options, symbol_options, input_options},
    .run = run_timeline,
};
