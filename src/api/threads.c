#include "api/profile.h"
#include "export/process_timeline.h"
#include "export/thread_table.h"

static jst_error *write_view(const jst_profile *profile, const jst_text_options *options, const char *path,
                             bool by_process)
{
    struct error error = {0};
    jst_text_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    if (!profile->profile.times)
        return api_result(error_set(&error, ERROR_BAD_ARGUMENT, "the profile was not made with explain"),
                          &error);
    struct text_style style = {known.columns, known.full_names};
    struct output output;
    bool ok =
        trace_open_output(profile->trace, &output, path, &error) &&
        (by_process ? write_process_timeline(&output.pending, subject_of(profile), profile->processes, style,
                                             known.json)
                    : write_thread_table(&output.pending, subject_of(profile), style, known.json, &error));
    return api_finish_output(&output, ok, &error);
}

jst_error *jst_profile_write_threads(const jst_profile *profile, const jst_text_options *options,
                                     const char *path)
{
    API_REQUIRE(profile);
    API_REQUIRE(path);
    return write_view(profile, options, path, false);
}

jst_error *jst_profile_write_timeline(const jst_profile *profile, const jst_text_options *options,
                                      const char *path)
{
    API_REQUIRE(profile);
    API_REQUIRE(path);
    return write_view(profile, options, path, true);
}
